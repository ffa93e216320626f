#pragma once

#include <filesystem>
#include <future>
#include <list>
#include <thread>

#include "common/unique_fd.h"
#include "daemon/engine.h"

namespace shaderd::daemon {

// Serves the socket that wire/direct.h describes, with a thread for each line.
class DirectServer {
 public:
  static constexpr size_t kMostLines = 32;

  // If it cannot listen it logs why, since clients manage without it.
  DirectServer(Engine& engine, std::filesystem::path socket);
  ~DirectServer();

  // Takes no more calls. The destructor waits for those in progress, but no later than the deadline.
  void close(Clock::time_point deadline);

 private:
  class Line;
  struct Served {
    std::shared_ptr<Line> line;
    std::future<void> thread;
  };

  void accept_lines();

  Engine& engine_;
  const std::filesystem::path socket_;
  UniqueFd listener_;
  std::list<Served> lines_;  // the acceptor's, until it has ended
  Clock::time_point drain_deadline_;
  std::jthread acceptor_;
};

}  // namespace shaderd::daemon
