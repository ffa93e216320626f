#pragma once

#include "shaderd/descriptors.h"
#include "vulkan/handle.h"

// The Vulkan state that an image or sampler binding needs for one descriptor.
namespace shaderd::vulkan {

using ImageView = Handle<VkImageView, vkDestroyImageView>;
using Sampler = Handle<VkSampler, vkDestroySampler>;

VkImageType image_type(const shaderd_binding& binding);
VkFormat view_format(const shaderd_binding& binding, const shaderd_image_info& image);
VkImageAspectFlags aspect(const shaderd_binding& binding);

// `image` holds the T#'s whole resource. Its format is mutable, or for a comparison is view_format().
// `level` counts from the T#'s first, and matters only to a storage image. A min_lod other than zero needs
// VK_EXT_image_view_min_lod.
ImageView create_view(VkDevice device, VkImage image, const shaderd_binding& binding,
                      const shaderd_image_info& info, uint32_t level);

// The device needs samplerAnisotropy, samplerMirrorClampToEdge and samplerFilterMinmax if the S# does. A
// border from the guest's table becomes transparent black.
Sampler create_sampler(VkDevice device, const VkPhysicalDeviceLimits& limits, const shaderd_binding& binding,
                       const shaderd_sampler_info& info);

}  // namespace shaderd::vulkan
