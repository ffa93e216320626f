#include "library/backlog.h"

#include <algorithm>

#include "library/guard.h"

namespace shaderd::library {

bool Backlog::empty() const {
  return std::all_of(lanes_.begin(), lanes_.end(),
                     [](const Lane& lane) { return lane.waiting.empty() && lane.sent.empty(); });
}

void Backlog::take(Orders& started) {
  while (!started.empty()) {
    next_deadline_ = std::min(next_deadline_, started.front().call.deadline);
    Orders& waiting = lanes_[static_cast<size_t>(started.front().urgency)].waiting;
    waiting.splice(waiting.end(), started, started.begin());
  }
}

void Backlog::sweep(Line* line) {
  const Deadline now = Clock::now();
  Deadline next = Deadline::max();
  const auto has_ended = [&](const Order& order) {
    if (!order.call.ticket.cancelled() && now < order.call.deadline) {
      next = std::min(next, order.call.deadline);
      return false;
    }
    if (order.number != 0 && line != nullptr)
      line->out.push({.kind = wire::FrameKind::Cancel, .call = order.number});
    order.listener->fail(order.call.ticket.cancelled() ? cancelled() : too_late());
    return true;
  };
  for (Lane& lane : lanes_) {
    lane.waiting.remove_if(has_ended);
    lane.sent.remove_if(has_ended);
  }
  next_deadline_ = next;
}

// A call stays here until the socket has taken all before it, so a daemon that does not read pins none.
bool Backlog::send(Line& line) {
  if (!line.out.flush(line.socket)) return false;
  for (Lane& lane : lanes_) {
    while (line.out.bytes() == 0 && !lane.waiting.empty() && lane.sent.size() < kMostSent) {
      lane.sent.splice(lane.sent.end(), lane.waiting, lane.waiting.begin());
      Order& order = lane.sent.back();
      order.number = std::exchange(next_number_, std::max(next_number_ + 1, kFirstNumber));
      line.request(order.call, order.number);
      if (!line.out.flush(line.socket)) return false;
    }
  }
  return true;
}

void Backlog::deliver(const wire::Frame& frame) {
  for (Lane& lane : lanes_) {
    const auto order = std::find_if(lane.sent.begin(), lane.sent.end(),
                                    [&](const Order& each) { return each.number == frame.header.call; });
    if (order == lane.sent.end()) continue;
    try {
      if (!is_reply(frame)) throw failure_in(frame).value_or(bad_response("it has no reply"));
      order->listener->receive(frame.message, frame.header.kind == wire::FrameKind::LastReply);
      if (frame.header.kind == wire::FrameKind::Reply) return;
    } catch (...) {
      order->listener->fail(current_error());
    }
    lane.sent.erase(order);
    return;
  }
}

void Backlog::take_back() {
  for (Lane& lane : lanes_) {
    lane.sent.remove_if([](Order& order) {
      order.number = 0;
      if (order.repeats++ < kRepeats) return false;
      order.listener->fail(lost_daemon());
      return true;
    });
    lane.waiting.splice(lane.waiting.begin(), lane.sent);
  }
}

void Backlog::fail_all(const Error& error) noexcept {
  for (Lane& lane : lanes_) {
    for (Orders* orders : {&lane.sent, &lane.waiting}) {
      for (const Order& order : *orders) order.listener->fail(copy_of(error));
      orders->clear();
    }
  }
}

}  // namespace shaderd::library
