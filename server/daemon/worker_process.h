#pragma once

#include <filesystem>

#include "channel/channel.h"
#include "common/os/child.h"
#include "daemon/job.h"

namespace shaderd::daemon {

struct WorkerOptions {
  std::filesystem::path executable;
  std::vector<std::string> arguments;
  size_t count = 1;
  size_t memory_bytes = 0;                                           // zero is no limit
  std::chrono::milliseconds job_timeout = std::chrono::seconds(20);  // of the worker's CPU time
  // A worker that gets no CPU time at all for this long is replaced, and its job is not blamed.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(20);
};

// One child process. After a call has returned a Failure, the process is gone and reaped.
class WorkerProcess {
 public:
  // Every wait ends once `interrupt` is signalled.
  WorkerProcess(const WorkerOptions& options, const os::Event& interrupt)
      : options_(options), interrupt_(interrupt) {}

  // The worker may be killed when the calling thread ends.
  std::optional<Failure> start();
  std::optional<Failure> run(Job& job);
  // For when socket() is readable between jobs, which only a dead or deranged worker makes it.
  Failure reap_idle();

  const os::Socket& socket() const { return child_->socket(); }
  int pid() const { return child_->id(); }
  const std::string& build_id() const { return build_id_; }

 private:
  channel::Patience patience() const;
  std::optional<Failure> await_report(std::chrono::nanoseconds cpu_time_at_start);
  Failure reap(channel::Transfer transfer);
  Failure kill_for(std::string cause);
  std::string breadcrumb() const;

  const WorkerOptions& options_;
  const os::Event& interrupt_;
  std::optional<os::Child> child_;
  std::string build_id_;
};

}  // namespace shaderd::daemon
