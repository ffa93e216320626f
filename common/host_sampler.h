#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace shaderd {

// An S# in Vulkan's terms, as shaderd.v1.SamplerDescriptor.
struct HostSampler {
  uint32_t mag_filter;
  uint32_t min_filter;
  uint32_t mipmap_mode;
  std::array<uint32_t, 3> address_modes;
  float mip_lod_bias;
  float max_anisotropy;
  uint32_t compare_op;
  float min_lod;
  float max_lod;
  uint32_t reduction_mode;
  uint32_t border;
  uint32_t border_index;
};

HostSampler host_sampler(std::span<const uint32_t, 4> words);

}  // namespace shaderd
