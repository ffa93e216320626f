#pragma once

#include <grpcpp/completion_queue.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "daemon/job.h"

// Calls that wait for something hold no thread. They use a completion queue rather than gRPC's callback
// interface, whose threads in 1.51 sleep for 100 ms after every idle second.
namespace shaderd::daemon {

// What to do when an operation completes. Every tag on the queue is a new one of these.
using Tag = std::function<void(bool ok)>;

inline void serve_queue(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) (*std::unique_ptr<Tag>(static_cast<Tag*>(tag)))(ok);
}

// Counts the calls that a drain waits for, and those that are yet to arrive.
class Traffic {
 public:
  // A call that has a thread of its own.
  struct Visit {
    explicit Visit(Traffic& counted) : traffic(counted) { traffic.change(1, 1); }
    ~Visit() { traffic.leave(true); }
    Traffic& traffic;
  };

  void expect() { change(1, 0); }
  void arrive() { change(0, 1); }
  void leave(bool arrived) { change(-1, arrived ? -1 : 0); }

  Clock::duration idle_time() const {
    const std::scoped_lock lock(mutex_);
    return active_ != 0 ? Clock::duration::zero() : Clock::now() - last_change_;
  }

  void await_none() {
    std::unique_lock lock(mutex_);
    none_.wait(lock, [&] { return alive_ == 0; });
  }

 private:
  void change(int alive, int active) {
    const std::scoped_lock lock(mutex_);
    alive_ += alive;
    active_ += active;
    last_change_ = Clock::now();
    if (alive_ == 0) none_.notify_all();
  }

  mutable std::mutex mutex_;
  std::condition_variable none_;
  int alive_ = 0;
  int active_ = 0;
  Clock::time_point last_change_ = Clock::now();
};

// One call, kept alive by the tags that are out for it.
class AsyncCall : public std::enable_shared_from_this<AsyncCall> {
 public:
  explicit AsyncCall(Traffic& traffic) : traffic_(traffic) { traffic_.expect(); }
  virtual ~AsyncCall() { traffic_.leave(arrived_); }

  // Waits for a call of this method to arrive.
  void listen() {
    Tag* done = then([this](bool) { ended(); });
    context_.AsyncNotifyWhenDone(done);
    request(then([this, done](bool ok) {
      // gRPC never delivers the other tag for a call that did not start.
      if (!ok) return delete done;
      arrived_ = true;
      traffic_.arrive();
      successor()->listen();
      start();
    }));
  }

 protected:
  virtual void request(Tag* tag) = 0;
  virtual std::shared_ptr<AsyncCall> successor() const = 0;
  virtual void start() = 0;
  // The call was finished or cancelled. This may come before start(), or during it.
  virtual void ended() {}

  template <typename Action>
  Tag* then(Action action) {
    return new Tag([self = shared_from_this(), action](bool ok) { action(ok); });
  }
  Tag* then_nothing() {
    return then([](bool) {});
  }

  grpc::ServerContext context_;

 private:
  Traffic& traffic_;
  bool arrived_ = false;
};

}  // namespace shaderd::daemon
