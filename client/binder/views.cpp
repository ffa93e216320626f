#include "binder/views.h"

#include <algorithm>
#include <cstring>

namespace shaderd::binder {
namespace {

constexpr uint32_t kCubeFaces = 6;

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
  default: fail(ErrorCode::VersionMismatch, "image shape {} is unknown to this binder", binding.shape);
  }
}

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
  default: fail(ErrorCode::VersionMismatch, "view format {} is unknown to this binder", binding.view_format);
  }
}

VkComponentMapping components_of(const shaderd_image_info& image) {
  const auto swizzle = [&](int component) {
    const uint32_t selector = image.selectors[component];
    if (selector >= 4) return static_cast<VkComponentSwizzle>(VK_COMPONENT_SWIZZLE_R + selector - 4);
    return selector == 1 ? VK_COMPONENT_SWIZZLE_ONE : VK_COMPONENT_SWIZZLE_ZERO;
  };
  return {swizzle(0), swizzle(1), swizzle(2), swizzle(3)};
}

}  // namespace

shaderd_vk_image_request image_request(const shaderd_binding& binding, const shaderd_descriptor& descriptor,
                                       const shaderd_image_info& info) {
  const bool storage = binding.kind == SHADERD_BINDING_STORAGE_IMAGE;
  return {.binding = &binding,
          .descriptor = &descriptor,
          .info = &info,
          .type = image_type(binding),
          .view_format = view_format(binding, info),
          .usage = storage ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT,
          .written = binding.written || binding.atomic};
}

std::optional<ViewShape> ViewShape::of(const Device& device, const shaderd_vk_image_request& request,
                                       const shaderd_vk_image& image, uint32_t level) {
  const shaderd_binding& binding = *request.binding;
  const shaderd_image_info& guest = *request.info;
  const uint32_t first_level = guest.first_level + level;
  const uint32_t all_levels = image.levels != 0 ? image.levels : guest.first_level + guest.levels;
  const uint32_t all_layers = image.layers != 0 ? image.layers : guest.first_layer + guest.layers;
  if (first_level >= all_levels || guest.first_layer >= all_layers) return std::nullopt;
  const bool storage = request.usage == VK_IMAGE_USAGE_STORAGE_BIT;
  const uint32_t levels = storage ? 1 : std::min(guest.levels, all_levels - first_level);
  const uint32_t layers = std::min(guest.layers, all_layers - guest.first_layer);
  if (binding.shape == SHADERD_SHAPE_CUBE_ARRAY && layers % kCubeFaces != 0) return std::nullopt;

  const bool raw = binding.view_format >= SHADERD_VIEW_R8_UINT;
  const VkImageAspectFlags aspect =
      binding.comparison ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  const auto last_level = static_cast<float>(first_level + levels - 1);
  return ViewShape{.type = view_type(binding),
                   .format = request.view_format,
                   .usage = request.usage,
                   .components = storage || raw ? VkComponentMapping{} : components_of(guest),
                   .range = {aspect, first_level, levels, guest.first_layer, layers},
                   .min_lod = !storage && device.view_min_lod ? std::min(guest.min_lod, last_level) : 0};
}

Owned<VkImageView> ViewShape::create(const Device& device, VkImage image) const {
  const VkImageViewMinLodCreateInfoEXT clamp{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_MIN_LOD_CREATE_INFO_EXT,
                                             .minLod = min_lod};
  const VkImageViewUsageCreateInfo only{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
                                        .pNext = min_lod > 0 ? &clamp : nullptr,
                                        .usage = usage};
  const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .pNext = &only,
                                   .image = image,
                                   .viewType = type,
                                   .format = format,
                                   .components = components,
                                   .subresourceRange = range};
  return SHADERD_CREATE(device, ImageView, info);
}

VkImageView Views::find(VkImage image, const ViewShape& shape) {
  const std::lock_guard lock(mutex_);
  auto& views = views_[image];
  for (const auto& [known, view] : views) {
    if (std::memcmp(&known, &shape, sizeof shape) == 0) return *view;
  }
  return *views.emplace_back(shape, shape.create(device_, image)).second;
}

void Views::forget(VkImage image) {
  const std::lock_guard lock(mutex_);
  views_.erase(image);
}

}  // namespace shaderd::binder
