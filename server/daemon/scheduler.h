#pragma once

#include <array>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "daemon/job.h"

namespace shaderd::v1 {
class QueueStatus;
}

namespace shaderd::daemon {

struct QueueLimits {
  size_t calls = 4096;
  size_t bytes = size_t{1} << 30;
};

// Decides which job runs next, and tells its waiters how it ended. Thread-safe, with no thread of its own.
class Scheduler {
 public:
  // One that takes jobs. `wake` is called under the scheduler's lock, and must only signal.
  struct Taker {
    std::function<void()> wake;
    uint64_t affinity = 0;
  };

  // After others have had this many jobs, a waiting client is served whatever its priority.
  static constexpr uint64_t kPatience = 16;

  explicit Scheduler(QueueLimits limits) : limits_(limits) {}

  void submit(std::shared_ptr<Waiter> waiter, std::shared_ptr<Job> job);
  // Also refuses the waiter's later submissions. A job that has started runs on, for the caches' sake.
  void cancel(Waiter& waiter);

  // The next job, or null and a call to taker.wake when there may be one.
  std::shared_ptr<Job> take(Taker& taker);
  // The taker cannot work for now.
  void withdraw(Taker& taker);

  // Shows part of a running job's result to its waiters, and to any that join it later.
  void preview(const Job& job, const std::shared_ptr<const Artifact>& part);

  // Each taken job comes back through one of these.
  void finish(const std::shared_ptr<Job>& job);
  void fail(const std::shared_ptr<Job>& job, const Error& error);
  void put_back(const std::shared_ptr<Job>& job);
  // Takes it only if nobody waits for it any more.
  bool drop_if_abandoned(const std::shared_ptr<Job>& job);

  void fail_waiting(const Error& error);
  // Refuses further submissions; the jobs already here still run.
  void close();

  void report(v1::QueueStatus& out) const;

 private:
  using Waiters = std::vector<std::shared_ptr<Waiter>>;
  using Queue = std::list<Waiter*>;

  // One client's calls of one priority.
  struct Lane {
    Queue queue;  // those whose job has not started
    size_t calls = 0;
    size_t bytes = 0;
  };
  struct Client {
    std::array<Lane, 3> lanes;
    uint64_t last_turn = 0;
  };
  struct Entry {
    std::shared_ptr<Job> job;
    Waiters waiters;
    bool running = false;
    std::shared_ptr<const Artifact> preview;
  };
  struct Ticket {
    Entry* entry;
    Lane* lane;
    Queue::iterator place;  // while the job has not started
  };

  std::optional<Error> admit(const Waiter& waiter);
  Entry& entry_for(std::shared_ptr<Job> job);
  Waiter* next_waiter();
  std::shared_ptr<Waiter> release(Waiter& waiter);
  Waiters release_all(Entry& entry);
  void erase(Entry& entry);
  Error count_departure(const Waiter& waiter);
  void wake_one(uint64_t affinity);

  const QueueLimits limits_;
  mutable std::mutex mutex_;
  std::map<std::string, Client> clients_;
  std::unordered_map<const Job*, Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_key_;
  std::unordered_map<const Waiter*, Ticket> tickets_;
  std::vector<Taker*> idle_;
  size_t bytes_ = 0;
  size_t running_ = 0;
  uint64_t turn_ = 0;
  bool closed_ = false;
  struct {
    uint64_t completed, shared, refused, cancelled, expired;
  } counts_{};
};

}  // namespace shaderd::daemon
