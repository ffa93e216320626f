#include "vulkan/executables.h"

#include "vulkan/handle.h"

namespace shaderd::vulkan {
namespace {

#define DEVICE_FUNCTION(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name))

double value_of(const VkPipelineExecutableStatisticKHR& statistic) {
  switch (statistic.format) {
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR: return statistic.value.b32;
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: return static_cast<double>(statistic.value.i64);
  case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: return static_cast<double>(statistic.value.u64);
  default: return statistic.value.f64;
  }
}

void add_listings(VkDevice device, const VkPipelineExecutableInfoKHR& which, Executable& executable) {
  using Listing = VkPipelineExecutableInternalRepresentationKHR;
  const auto get = DEVICE_FUNCTION(vkGetPipelineExecutableInternalRepresentationsKHR);
  std::vector<Listing> listings = enumerate(
      Listing{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR}, get, device, &which);
  std::vector<std::string> texts(listings.size());
  for (size_t n = 0; n < listings.size(); ++n)
    listings[n].pData = texts[n].assign(listings[n].dataSize, 0).data();
  auto count = static_cast<uint32_t>(listings.size());
  check(get(device, &which, &count, listings.data()), "vkGetPipelineExecutableInternalRepresentationsKHR");
  for (size_t n = 0; n < count; ++n) {
    if (listings[n].isText) executable.listings.emplace_back(listings[n].name, texts[n].c_str());
  }
}

}  // namespace

std::vector<Executable> executables_of(VkDevice device, VkPipeline pipeline, bool with_listings) {
  const VkPipelineInfoKHR whole{.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
  VkPipelineExecutableInfoKHR which{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                    .pipeline = pipeline};
  std::vector<Executable> executables;
  for (const auto& properties :
       enumerate(VkPipelineExecutablePropertiesKHR{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR},
                 DEVICE_FUNCTION(vkGetPipelineExecutablePropertiesKHR), device, &whole)) {
    Executable& executable = executables.emplace_back(Executable{properties.name, properties.subgroupSize});
    for (const auto& statistic :
         enumerate(VkPipelineExecutableStatisticKHR{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR},
                   DEVICE_FUNCTION(vkGetPipelineExecutableStatisticsKHR), device, &which)) {
      executable.statistics.emplace_back(statistic.name, value_of(statistic));
    }
    if (with_listings) add_listings(device, which, executable);
    ++which.executableIndex;
  }
  return executables;
}

#undef DEVICE_FUNCTION

}  // namespace shaderd::vulkan
