#pragma once

#include <span>

#include "shaderd/graphics.h"
#include "vulkan/handle.h"

namespace shaderd::vulkan {

inline VkShaderStageFlagBits stage_bit(uint32_t host_stage) {
  switch (host_stage) {
  case SHADERD_HOST_STAGE_COMPUTE: return VK_SHADER_STAGE_COMPUTE_BIT;
  case SHADERD_HOST_STAGE_VERTEX: return VK_SHADER_STAGE_VERTEX_BIT;
  case SHADERD_HOST_STAGE_TESSELLATION_CONTROL: return VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
  case SHADERD_HOST_STAGE_TESSELLATION_EVALUATION: return VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT;
  case SHADERD_HOST_STAGE_GEOMETRY: return VK_SHADER_STAGE_GEOMETRY_BIT;
  case SHADERD_HOST_STAGE_FRAGMENT: return VK_SHADER_STAGE_FRAGMENT_BIT;
  case SHADERD_HOST_STAGE_MESH: return VK_SHADER_STAGE_MESH_BIT_EXT;
  default: throw Failure("host stage " + std::to_string(host_stage) + " is unknown");
  }
}

inline std::span<const shaderd_module* const> further_modules(const shaderd_variant& variant) {
  return {variant.further_modules, variant.further_module_count};
}

// Of all its modules.
inline VkShaderStageFlags stages_of(const shaderd_variant& variant) {
  VkShaderStageFlags stages = stage_bit(variant.host_stage);
  for (const shaderd_module* module : further_modules(variant)) stages |= stage_bit(module->host_stage);
  return stages;
}

}  // namespace shaderd::vulkan
