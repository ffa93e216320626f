#pragma once

#include <chrono>

// Each gives Handle, Socket, last_error(), kProgramSuffix and kSocketPathBytes.
#ifdef _WIN32
#include "common/os/windows/handle.h"
#else
#include "common/os/linux/handle.h"
#endif

namespace shaderd::os {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

}  // namespace shaderd::os
