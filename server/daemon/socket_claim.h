#pragma once

#include <filesystem>

#include "common/unique_fd.h"

namespace shaderd::daemon {

// The right to listen on a socket path: a lock on PATH.lock, held for as long as this lives.
class SocketClaim {
 public:
  // Removes a stale socket. Throws if something listens there, or if the path is no socket.
  explicit SocketClaim(const std::filesystem::path& socket);

 private:
  UniqueFd lock_;
};

}  // namespace shaderd::daemon
