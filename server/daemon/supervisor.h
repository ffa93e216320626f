#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "daemon/scheduler.h"
#include "daemon/worker_process.h"

namespace shaderd::v1 {
class StatusResponse;
}

namespace shaderd::daemon {

// Keeps a pool of workers alive and feeds them the scheduler's jobs. Each place in the pool has a thread
// that owns its process, so replies are checked in parallel and a stuck worker holds up nothing else.
class Supervisor {
 public:
  // Called when a worker of a new build is ready, before it takes a job. Calls never overlap.
  using BuildListener = std::function<void(const std::string& build_id)>;

  Supervisor(WorkerOptions options, Scheduler& scheduler, BuildListener on_build);
  // Kills the workers, and fails the jobs that are left.
  ~Supervisor();

  // Waits for the first worker, or returns why none starts.
  std::optional<Error> await_ready();

  // Replaces one worker or all, each once its job is done and its successor is ready. Returns how many.
  // InvalidRequest is an unknown id; WorkerFailed a successor that did not start.
  Result<uint32_t> restart(std::optional<uint32_t> id);

  void report(v1::StatusResponse& out) const;

 private:
  class Slot;

  void adopt(const std::string& build_id);
  std::optional<Error> hopeless() const;

  const WorkerOptions options_;
  Scheduler& scheduler_;
  const BuildListener on_build_;
  const os::Event stop_event_;
  std::mutex adoption_mutex_;

  mutable std::mutex mutex_;  // guards the rest, and each slot's shared state
  std::condition_variable changed_;
  std::string build_id_;
  uint64_t retried_ = 0;
  bool stopping_ = false;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace shaderd::daemon
