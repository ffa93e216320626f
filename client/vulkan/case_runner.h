#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shaderd/shaderd.h"
#include "vulkan/device.h"

namespace shaderd::v1 {
class Case;
}

namespace shaderd::vulkan {

struct MemoryContents {
  uint64_t address = 0;
  std::string bytes;
};

struct RunReport {
  // What each of the case's expected ranges holds after the run.
  std::vector<MemoryContents> actual;
  // Empty if every expectation is met.
  std::string mismatch;
  // The first unmapped addresses that the shader reached through pointers.
  std::vector<uint64_t> faults;
};

// Runs a case from `results`, a successful one for each of its requests, and checks its expectations.
// Throws Failure if the case cannot be run, or if the validation layer objects.
RunReport run_case(Device& device, const v1::Case& test, std::span<const shaderd_result* const> results);

}  // namespace shaderd::vulkan
