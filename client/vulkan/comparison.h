#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shaderd::vulkan {

// Says how `actual` departs from `expected`, which is as long, or nothing if it meets it. case.proto
// defines the tolerance.
std::string describe_mismatch(uint64_t address, std::string_view expected, std::string_view actual,
                              double tolerance);

}  // namespace shaderd::vulkan
