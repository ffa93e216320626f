#pragma once

#include <cstddef>
#include <cstdint>

#include "common/wire/socket.h"

// What the daemon and a worker agree on besides worker.proto.
namespace shaderd::channel {

inline constexpr uint32_t kVersion = 2;

// A worker inherits a socket for frames, and a small shared file in which it keeps the name of the running
// pass. The daemon reads that breadcrumb after a crash; it is empty between tasks.
inline constexpr int kSocketFd = 3;
inline constexpr int kBreadcrumbFd = 4;
inline constexpr size_t kBreadcrumbBytes = 64;

inline constexpr int kOutOfMemoryExit = 77;

}  // namespace shaderd::channel
