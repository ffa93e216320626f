#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "common/error.h"

namespace shaderd::v1 {
class Report;
}

// What the scheduler and the supervisor know of work, whatever its kind.
namespace shaderd::daemon {

class Artifact;

using Clock = std::chrono::steady_clock;

// Zero is none.
struct JobLimits {
  uint64_t time_ms = 0;
  uint64_t memory_bytes = 0;
};

// How a worker was lost.
struct Failure {
  std::string cause;    // completes "the worker ..."
  uint32_t signal = 0;  // or on Windows, the exception's code
  std::string pass;
  // It was killed or held up from outside, or had not begun its task, so the task is not to blame.
  bool innocent = false;
  // The one of these that it ran past, if it did.
  JobLimits exceeded{};
};

inline Error shutting_down() { return {ErrorCode::Unavailable, "the daemon is shutting down"}; }
inline Error short_of_memory() {
  return {ErrorCode::LimitExceeded, "the daemon has too little memory for this request"};
}

// Work for one worker. Only the thread that has taken a job from the scheduler calls it.
class Job {
 public:
  virtual ~Job() = default;

  // Starts an attempt afresh, and returns the serialised v1::Task.
  virtual std::string begin(const std::string& build_id) = 0;
  // Checks and keeps a report. Returns what is wrong with it, which counts as a crash.
  virtual std::optional<std::string> receive(v1::Report& report) = 0;
  // The job has killed two workers, the second in the attempt just made.
  virtual void condemn(const Failure& failure) = 0;

  // Jobs with equal keys run as one. An empty key equals no other.
  std::string key;
  // A worker whose last job had the same value may still hold something useful.
  uint64_t affinity = 0;
  int workers_lost = 0;
  Clock::time_point first_loss;
  int workers_killed = 0;
};

enum class Priority : uint8_t { Draw, Normal, WarmUp };

struct Caller {
  std::string client;
  Priority priority = Priority::Normal;
  Clock::time_point deadline = Clock::time_point::max();
  size_t bytes = 0;  // held for as long as it waits
};

// A call that needs a job done. Each submission ends in exactly one of finished() and refused(), on any
// thread and with no lock held.
class Waiter {
 public:
  explicit Waiter(Caller who) : caller(std::move(who)) {}
  virtual ~Waiter() = default;

  // `job` is the waiter's own, or another with the same key.
  virtual void finished(const Job& job) = 0;
  virtual void refused(const Error& error) = 0;
  // finished() has thrown std::bad_alloc.
  virtual void ran_out_of_memory() { refused(short_of_memory()); }
  // Part of the job's result is ready. This may come more than once, and race with the two above.
  virtual void previewed(const Artifact&) {}

  const Caller caller;

 private:
  friend class Scheduler;
  bool cancelled_ = false;
};

}  // namespace shaderd::daemon
