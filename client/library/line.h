#pragma once

#include "common/wire/frames.h"
#include "library/transport.h"

namespace shaderd::library {

// One connection to a daemon's socket.
struct Line {
  explicit Line(os::Socket connected) : socket(std::move(connected)) {}
  Line(const Line&) = delete;
  ~Line() { os::hang_up(socket); }

  void request(const Call& call, uint32_t number);

  const os::Socket socket;
  wire::FrameReader in;
  wire::FrameWriter out;
};

Call hello(Deadline deadline);

// What a frame that is not a reply says of its call.
std::optional<Error> failure_in(const wire::Frame& frame);

inline bool is_reply(const wire::Frame& frame) {
  return frame.header.kind == wire::FrameKind::Reply || frame.header.kind == wire::FrameKind::LastReply;
}

}  // namespace shaderd::library
