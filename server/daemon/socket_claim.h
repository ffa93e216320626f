#pragma once

#include <filesystem>
#include <optional>

#include "common/os/files.h"
#include "common/os/service.h"

namespace shaderd::daemon {

// The right to listen on a socket path: a lock on PATH.lock, held for as long as this lives.
class SocketClaim {
 public:
  // Removes a stale socket. Throws if something listens there, or if the path is no socket.
  explicit SocketClaim(std::filesystem::path socket);

  void listen();
  const os::Socket& listener() const { return listener_; }
  // Makes the socket again if it has been deleted. Returns false if the path is lost to this daemon.
  bool renew();
  // Removes the socket, unless it is a successor's by now.
  void stop_listening();

 private:
  void open_lock();

  const std::filesystem::path socket_;
  const std::filesystem::path lock_path_;
  std::optional<os::FileLock> lock_;
  std::optional<os::FileId> lock_id_;
  os::Socket listener_;
  std::optional<os::FileId> socket_id_;
};

}  // namespace shaderd::daemon
