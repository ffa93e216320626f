#pragma once

#include <cstddef>
#include <cstdint>

namespace shaderd::wire {

inline constexpr uint32_t kProtocolVersion = 3;
inline constexpr uint32_t kOldestProtocolVersion = 1;
inline constexpr uint32_t kFirstVersionWithFrames = 3;

// The largest message in either direction: a request at every limit fits.
inline constexpr uint32_t kMessageBytes = 80 << 20;
// CallOptions.client and CallOptions.game.
inline constexpr size_t kNameBytes = 256;

}  // namespace shaderd::wire
