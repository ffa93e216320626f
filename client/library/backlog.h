#pragma once

#include <array>
#include <list>

#include "library/line.h"

namespace shaderd::library {

// The order in which waiting calls are sent.
enum class Urgency : uint8_t { Draw, Normal, WarmUp };

// The calls in the background, from their start until their listeners have heard the end. It belongs to one
// thread. A call only ever moves from list to list, so running out of memory cannot lose one.
class Backlog {
 public:
  struct Order {
    Call call;
    Urgency urgency;
    std::shared_ptr<Listener> listener;
    uint32_t number = 0;  // on the line, once it has been sent
    int repeats = 0;
  };
  using Orders = std::list<Order>;

  // Those below it are left to the line's owner.
  static constexpr uint32_t kFirstNumber = 16;
  // Of each urgency. Further calls wait here, so that a program may start any number without filling the
  // daemon's queue.
  static constexpr size_t kMostSent = 128;

  bool empty() const;
  // No call's deadline is earlier.
  Deadline next_deadline() const { return next_deadline_; }

  void take(Orders& started);
  // Fails the calls that are cancelled or late, and tells the daemon of those that it has.
  void sweep(Line* line);
  // Sends as many as may be in progress and the socket takes. Returns false once the line has ended.
  bool send(Line& line);
  void deliver(const wire::Frame& frame);
  // The line has ended, so the calls that were on it wait for the next.
  void take_back();
  void fail_all(const Error& error) noexcept;

 private:
  struct Lane {
    Orders waiting;
    Orders sent;
  };

  std::array<Lane, 3> lanes_;
  uint32_t next_number_ = kFirstNumber;
  Deadline next_deadline_ = Deadline::max();
};

}  // namespace shaderd::library
