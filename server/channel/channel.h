#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/handle.h"

// What the daemon and a worker agree on besides worker.proto.
namespace shaderd::channel {

inline constexpr uint32_t kVersion = 2;

// A worker inherits a socket for frames, and a small shared file in which it keeps the name of the running
// pass. The daemon reads that breadcrumb after a crash; it is empty between tasks.
inline constexpr int kSocketFd = 3;
inline constexpr int kBreadcrumbFd = 4;
inline constexpr size_t kBreadcrumbBytes = 64;

inline constexpr int kOutOfMemoryExit = 77;

enum class Transfer : uint8_t { Done, Closed, TimedOut, Interrupted, TooLarge };

// A transfer gives up at the deadline, or once `interrupt_fd` is readable.
struct Patience {
  os::Deadline deadline;
  int interrupt_fd = -1;
};

// A frame is a 32-bit length and that many bytes. Without `patience` these block.
Transfer send_frame(int socket, std::string_view bytes, const std::optional<Patience>& patience = {});
Transfer receive_frame(int socket, std::string& bytes, const std::optional<Patience>& patience = {});

}  // namespace shaderd::channel
