#pragma once

#include <sys/types.h>

#include <filesystem>

#include "channel/channel.h"
#include "common/unique_fd.h"
#include "daemon/job.h"

namespace shaderd::daemon {

struct WorkerOptions {
  std::filesystem::path executable;
  size_t count = 1;
  size_t memory_bytes = 0;  // of address space; zero is no limit
  std::chrono::milliseconds job_timeout = std::chrono::seconds(20);
};

// One child process. After a call has returned a Failure, the process is gone and reaped.
class WorkerProcess {
 public:
  // Every wait ends once `interrupt_fd` is readable.
  WorkerProcess(const WorkerOptions& options, int interrupt_fd)
      : options_(options), interrupt_fd_(interrupt_fd) {}
  ~WorkerProcess();

  // The kernel kills the worker when the calling thread ends.
  std::optional<Failure> start();
  std::optional<Failure> run(Job& job);
  // For when socket() is readable between jobs, which only a dead or deranged worker makes it.
  Failure reap_idle();

  int socket() const { return socket_.get(); }
  pid_t pid() const { return pid_; }
  const std::string& build_id() const { return build_id_; }

 private:
  void spawn();
  Failure reap(wire::Transfer transfer);
  Failure kill_for(std::string cause);
  int kill_and_wait();
  std::string breadcrumb() const;

  const WorkerOptions& options_;
  const int interrupt_fd_;
  pid_t pid_ = 0;
  UniqueFd socket_;
  UniqueFd breadcrumb_;
  std::string build_id_;
};

}  // namespace shaderd::daemon
