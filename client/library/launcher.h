#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/os/files.h"
#include "common/os/process.h"
#include "library/deadline.h"

namespace shaderd::library {

struct DaemonCommand {
  std::filesystem::path program;  // empty: the shaderd installed with this library
  std::vector<std::string> arguments;
};

struct LocalEndpoint {
  std::filesystem::path socket;  // empty: the user's daemon
  DaemonCommand daemon;
  bool may_start = false;  // where nothing answers on the socket
};

// The command's program in canonical form, or empty if it is left to the PATH.
std::filesystem::path installed_program(const DaemonCommand& command);
std::filesystem::path socket_of_installation(std::filesystem::path users_socket,
                                             const std::filesystem::path& program);

// One attempt to bring a daemon up on a socket. Racing clients take a lock, so that one starts it and the
// others wait. The daemon itself decides whether a socket that is already there is stale.
class Launcher {
 public:
  Launcher(const DaemonCommand& command, std::filesystem::path socket);

  const std::filesystem::path& socket() const { return socket_; }

  // Call this after each failure to connect. It never waits, and gives an error once there is no more hope.
  std::optional<Error> advance();

 private:
  void spawn();
  Error gave_up(std::string_view cause) const;

  const DaemonCommand& command_;
  const std::filesystem::path socket_;
  const std::filesystem::path log_;
  const Deadline deadline_;
  std::optional<os::FileLock> lock_;
  bool locked_ = false;
  int starts_ = 0;
  Deadline next_start_;
  std::optional<os::DetachedProcess> daemon_;
};

}  // namespace shaderd::library
