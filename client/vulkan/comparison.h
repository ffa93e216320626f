#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shaderd::vulkan {

// The two are as long as each other. case.proto defines the tolerance.
bool meets(std::string_view expected, std::string_view actual, double tolerance);

// Says how `actual` departs from `expected`, or nothing if it meets it.
std::string describe_mismatch(uint64_t address, std::string_view expected, std::string_view actual,
                              double tolerance);

}  // namespace shaderd::vulkan
