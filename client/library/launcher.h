#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/error.h"
#include "library/deadline.h"

namespace shaderd::library {

struct DaemonCommand {
  std::filesystem::path program;  // empty: the shaderd installed with this library
  std::vector<std::string> arguments;
};

// One attempt to bring a daemon up on a socket. Racing clients take a lock, so that one starts it and the
// others wait. The daemon itself decides whether a socket that is already there is stale.
class Launcher {
 public:
  Launcher(const DaemonCommand& command, std::filesystem::path socket);
  Launcher(const Launcher&) = delete;
  ~Launcher();

  // Call this after each failure to connect. It never waits, and gives an error once there is no more hope.
  std::optional<Error> advance();

 private:
  std::optional<Error> spawn();
  Error gave_up(std::string_view cause) const;

  const DaemonCommand& command_;
  const std::filesystem::path socket_;
  const std::string log_;
  const Deadline deadline_;
  int lock_file_ = -1;
  bool locked_ = false;
  int starts_ = 0;
  Deadline next_start_;
  std::shared_ptr<std::atomic<bool>> running_;
};

}  // namespace shaderd::library
