#pragma once

#include <functional>
#include <future>
#include <list>
#include <thread>

#include "daemon/frame_session.h"
#include "daemon/socket_claim.h"

namespace shaderd::daemon {

// Accepts connections on the daemon's socket. The first byte of each says whether it speaks frames or gRPC.
class SocketDoor {
 public:
  static constexpr size_t kMostConnections = 1024;

  struct Options {
    std::function<void(os::Socket)> give_to_grpc;
    // Called if the socket's path is lost to this daemon.
    std::function<void()> on_displaced;
    // For how long a connection may be silent before its first frame, or inside one.
    Clock::duration patience = std::chrono::seconds(10);
  };

  SocketDoor(Dispatcher& dispatcher, SocketClaim& claim, Options options);
  ~SocketDoor();

  // Takes no more connections, and gives the socket's path up. The destructor waits for the calls in
  // progress, but no later than the deadline.
  void close(Clock::time_point deadline);

 private:
  struct Visitor {
    std::shared_ptr<FrameSession> session;  // guarded by the mutex
    std::future<void> thread;
  };

  void accept_all();
  void admit(os::Socket socket);
  void serve(Visitor& visitor, os::Socket socket);

  Dispatcher& dispatcher_;
  SocketClaim& claim_;
  const Options options_;
  const os::Event closing_;
  std::mutex mutex_;
  bool closed_ = false;
  std::list<Visitor> visitors_;  // the acceptor's, until it has ended
  Clock::time_point drain_deadline_;
  std::thread acceptor_;
};

}  // namespace shaderd::daemon
