#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "common/wire/frames.h"
#include "daemon/dispatcher.h"

namespace shaderd::daemon {

// One connection that speaks in frames. Its own thread reads requests and starts them. Whichever thread has a
// reply sends as much as the socket takes, and leaves the rest to that one.
class FrameSession : public std::enable_shared_from_this<FrameSession> {
 public:
  // `patience` is for how long a frame may stand still halfway.
  FrameSession(Dispatcher& dispatcher, os::Socket socket, Clock::duration patience);

  // Returns when the connection has ended, and its calls have been cancelled.
  void serve();
  // Hangs up as soon as no call is in progress.
  void drain();
  void hang_up() const { os::hang_up(socket_); }

 private:
  class Call;

  // Past this much that the client has not taken, it gets no more.
  static constexpr size_t kUnsentBytes = 4 << 20;

  bool exchange();
  void handle(const wire::Frame& frame);
  void send(wire::FrameHeader header, std::string message);
  bool await_room();

  Dispatcher& dispatcher_;
  const os::Socket socket_;
  const Clock::duration patience_;
  const std::string name_;
  const os::Event wake_;
  wire::FrameReader in_;
  Clock::time_point last_input_ = Clock::now();

  std::mutex mutex_;
  wire::FrameWriter out_;
  std::map<uint32_t, Dispatcher::Cancel> calls_;  // in progress
  bool draining_ = false;
};

}  // namespace shaderd::daemon
