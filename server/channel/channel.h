#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/os/socket.h"

// What the daemon and a worker agree on besides worker.proto.
namespace shaderd::channel {

inline constexpr uint32_t kVersion = 2;

// A worker keeps the name of the running pass in its note. The daemon reads that breadcrumb after a crash; it
// is empty between tasks.

inline constexpr int kFailureExit = 2;
inline constexpr int kOutOfMemoryExit = 77;

enum class Transfer : uint8_t { Done, Closed, TimedOut, Interrupted, TooLarge };

// A transfer gives up at the deadline, or once `interrupt` is signalled.
struct Patience {
  os::Deadline deadline = os::Deadline::max();
  const os::Event* interrupt = nullptr;
};

// A frame is a 32-bit length and that many bytes.
Transfer send_frame(const os::Socket& socket, std::string_view bytes, const Patience& patience = {});
Transfer receive_frame(const os::Socket& socket, std::string& bytes, const Patience& patience = {});

}  // namespace shaderd::channel
