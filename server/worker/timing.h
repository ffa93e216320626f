#pragma once

#include <ctime>

namespace shaderd::worker {

inline double thread_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

// Calls `work`, and adds its CPU time to `total`.
template <typename Work>
auto timed(double& total, Work work) {
  const double start = thread_microseconds();
  auto result = work();
  total += thread_microseconds() - start;
  return result;
}

}  // namespace shaderd::worker
