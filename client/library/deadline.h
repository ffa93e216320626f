#pragma once

#include <algorithm>
#include <cstdint>

#include "common/os/handle.h"

namespace shaderd::library {

using os::Clock;
using os::Deadline;

inline Deadline deadline_after(uint64_t microseconds) {
  constexpr uint64_t kYear = uint64_t{365} * 24 * 3600 * 1'000'000;  // far from overflowing any clock
  return Clock::now() + std::chrono::microseconds(std::min(microseconds, kYear));
}

// A condition variable may convert a deadline to another clock, where the last one overflows.
inline Deadline within_reach(Deadline deadline) { return std::min(deadline, deadline_after(UINT64_MAX)); }

}  // namespace shaderd::library
