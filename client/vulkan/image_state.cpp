#include "vulkan/image_state.h"

#include <algorithm>
#include <array>

namespace shaderd::vulkan {
namespace {

VkImageViewType view_type(const shaderd_binding& binding) {
  switch (binding.shape) {
  case SHADERD_SHAPE_1D: return VK_IMAGE_VIEW_TYPE_1D;
  case SHADERD_SHAPE_1D_ARRAY: return VK_IMAGE_VIEW_TYPE_1D_ARRAY;
  case SHADERD_SHAPE_2D:
  case SHADERD_SHAPE_2D_MULTISAMPLED: return VK_IMAGE_VIEW_TYPE_2D;
  case SHADERD_SHAPE_2D_ARRAY:
  case SHADERD_SHAPE_2D_MULTISAMPLED_ARRAY: return VK_IMAGE_VIEW_TYPE_2D_ARRAY;
  case SHADERD_SHAPE_3D: return VK_IMAGE_VIEW_TYPE_3D;
  case SHADERD_SHAPE_CUBE_ARRAY: return VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
  default: throw Failure("image shape " + std::to_string(binding.shape) + " is unknown");
  }
}

VkComponentMapping components(const shaderd_image_info& image) {
  const auto swizzle = [&](int component) {
    const uint32_t selector = image.selectors[component];
    if (selector >= 4) return static_cast<VkComponentSwizzle>(VK_COMPONENT_SWIZZLE_R + selector - 4);
    return selector == 1 ? VK_COMPONENT_SWIZZLE_ONE : VK_COMPONENT_SWIZZLE_ZERO;
  };
  return {swizzle(0), swizzle(1), swizzle(2), swizzle(3)};
}

VkBorderColor border_colour(const shaderd_sampler_info& info, bool integer) {
  switch (info.border) {
  case SHADERD_BORDER_OPAQUE_BLACK:
    return integer ? VK_BORDER_COLOR_INT_OPAQUE_BLACK : VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK;
  case SHADERD_BORDER_OPAQUE_WHITE:
    return integer ? VK_BORDER_COLOR_INT_OPAQUE_WHITE : VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
  default: return integer ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
  }
}

}  // namespace

VkImageType image_type(const shaderd_binding& binding) {
  if (binding.shape == SHADERD_SHAPE_1D || binding.shape == SHADERD_SHAPE_1D_ARRAY) return VK_IMAGE_TYPE_1D;
  return binding.shape == SHADERD_SHAPE_3D ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
}

VkFormat view_format(const shaderd_binding& binding, const shaderd_image_info& image) {
  if (binding.comparison) return image.texel_bits == 16 ? VK_FORMAT_D16_UNORM : VK_FORMAT_D32_SFLOAT;
  switch (binding.view_format) {
  case SHADERD_VIEW_NATIVE: return static_cast<VkFormat>(image.vk_format);
  case SHADERD_VIEW_SRGB: return static_cast<VkFormat>(image.vk_srgb_format);
  case SHADERD_VIEW_LINEAR: return static_cast<VkFormat>(image.vk_linear_format);
  case SHADERD_VIEW_R8_UINT: return VK_FORMAT_R8_UINT;
  case SHADERD_VIEW_R16_UINT: return VK_FORMAT_R16_UINT;
  case SHADERD_VIEW_R32_UINT: return VK_FORMAT_R32_UINT;
  case SHADERD_VIEW_R32G32_UINT: return VK_FORMAT_R32G32_UINT;
  case SHADERD_VIEW_R32G32B32A32_UINT: return VK_FORMAT_R32G32B32A32_UINT;
  case SHADERD_VIEW_R64_UINT: return VK_FORMAT_R64_UINT;
  default: throw Failure("view format " + std::to_string(binding.view_format) + " is unknown");
  }
}

VkImageAspectFlags aspect(const shaderd_binding& binding) {
  return binding.comparison ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

ImageView create_view(VkDevice device, VkImage image, const shaderd_binding& binding,
                      const shaderd_image_info& info, uint32_t level) {
  const bool storage = binding.kind == SHADERD_BINDING_STORAGE_IMAGE;
  const bool raw = binding.view_format >= SHADERD_VIEW_R8_UINT;
  const VkImageViewMinLodCreateInfoEXT clamp{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_MIN_LOD_CREATE_INFO_EXT,
      .minLod = std::min(info.min_lod, static_cast<float>(info.first_level + info.levels - 1))};
  const VkImageViewUsageCreateInfo usage{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
      .pNext = !storage && clamp.minLod > 0 ? &clamp : nullptr,
      .usage = storage ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT};
  const VkImageViewCreateInfo view{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .pNext = &usage,
      .image = image,
      .viewType = view_type(binding),
      .format = view_format(binding, info),
      .components = storage || raw ? VkComponentMapping{} : components(info),
      .subresourceRange = {aspect(binding), info.first_level + level, storage ? 1 : info.levels,
                           info.first_layer, info.layers}};
  return {device, vkCreateImageView, view, "vkCreateImageView"};
}

Sampler create_sampler(VkDevice device, const VkPhysicalDeviceLimits& limits, const shaderd_binding& binding,
                       const shaderd_sampler_info& info) {
  const VkSamplerReductionModeCreateInfo reduction{
      .sType = VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO,
      .reductionMode = static_cast<VkSamplerReductionMode>(info.reduction_mode)};
  VkSamplerCreateInfo sampler{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                              .addressModeU = static_cast<VkSamplerAddressMode>(info.address_modes[0]),
                              .addressModeV = static_cast<VkSamplerAddressMode>(info.address_modes[1]),
                              .addressModeW = static_cast<VkSamplerAddressMode>(info.address_modes[2]),
                              .compareEnable = binding.comparison,
                              .compareOp = static_cast<VkCompareOp>(info.compare_op),
                              .maxLod = VK_LOD_CLAMP_NONE,
                              .borderColor = border_colour(info, binding.integer_border)};
  if (!binding.nearest) {
    sampler.magFilter = static_cast<VkFilter>(info.mag_filter);
    sampler.minFilter = static_cast<VkFilter>(info.min_filter);
    sampler.mipmapMode = static_cast<VkSamplerMipmapMode>(info.mipmap_mode);
    sampler.maxAnisotropy = std::min(info.max_anisotropy, limits.maxSamplerAnisotropy);
    sampler.anisotropyEnable = sampler.maxAnisotropy > 1;
    if (info.reduction_mode != 0 && !binding.comparison) sampler.pNext = &reduction;
  }
  if (!binding.ignores_lod) {
    sampler.mipLodBias = std::clamp(info.mip_lod_bias, -limits.maxSamplerLodBias, limits.maxSamplerLodBias);
    sampler.minLod = info.min_lod;
    sampler.maxLod = info.max_lod;
  }
  return {device, vkCreateSampler, sampler, "vkCreateSampler"};
}

}  // namespace shaderd::vulkan
