#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <utility>
#include <vector>

namespace shaderd::vulkan {

// One program of a pipeline, as the driver describes it. All the names are the driver's own.
struct Executable {
  std::string name;
  uint32_t subgroup_size = 0;
  std::vector<std::pair<std::string, double>> statistics;
  // Its disassembly and intermediate forms, by name.
  std::vector<std::pair<std::string, std::string>> listings;
};

// The pipeline must have captured its statistics, and for listings its internal representations.
std::vector<Executable> executables_of(VkDevice device, VkPipeline pipeline, bool with_listings);

}  // namespace shaderd::vulkan
