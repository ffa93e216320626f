#include "vulkan/case_images.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace shaderd::vulkan {
namespace {

constexpr uint32_t kBlockSize = 4;
constexpr uint32_t kCubeFaces = 6;
// A multiple of every texel size.
constexpr VkDeviceSize kLevelAlignment = 48;

bool has_blocks(VkFormat format) {
  return format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK && format <= VK_FORMAT_BC7_SRGB_BLOCK;
}

// The format that every view of these texels is compatible with, and that can be stored to.
VkFormat raw_format(const shaderd_image_info& guest) {
  if (has_blocks(static_cast<VkFormat>(guest.vk_format))) return VK_FORMAT_UNDEFINED;
  switch (guest.texel_bits) {
  case 8: return VK_FORMAT_R8_UINT;
  case 16: return VK_FORMAT_R16_UINT;
  case 32: return VK_FORMAT_R32_UINT;
  case 64: return VK_FORMAT_R32G32_UINT;
  case 128: return VK_FORMAT_R32G32B32A32_UINT;
  default: return VK_FORMAT_UNDEFINED;
  }
}

}  // namespace

shaderd_vk_image CaseImages::find(VkCommandBuffer commands, const shaderd_vk_image_request& request) {
  const uint64_t address = request.descriptor->address;
  const auto extent = extents_.find(address);
  if (extent == extents_.end()) return {};
  const shaderd_image_info& guest = *request.info;
  const VkImageCreateInfo info = describe(request, extent->second);
  if (guest.first_level >= info.mipLevels || guest.first_layer >= info.arrayLayers) return {};
  if (request.binding->shape == SHADERD_SHAPE_CUBE_ARRAY &&
      !(info.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT))
    return {};

  VkFormatProperties support;
  vkGetPhysicalDeviceFormatProperties(device_.physical(), request.view_format, &support);
  if (support.optimalTilingFeatures == 0) {
    fail(fmt::format("the image at {:#x} needs VkFormat {}, which the device lacks", address,
                     static_cast<int>(request.view_format)));
  }

  auto image = std::find_if(images_.begin(), images_.end(), [&](const Image& known) {
    return known.address == address && known.info.format == info.format &&
           known.info.imageType == info.imageType && known.info.samples == info.samples;
  });
  if (image == images_.end()) {
    const VkImageAspectFlags aspect =
        request.binding->comparison ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    image = images_.insert(image, Image{address, info, {device_, commands, address, info, aspect}});
    guest.samples == 1 ? upload(commands, *image, aspect, guest.texel_bits) : clear(commands, *image, aspect);
  }
  image->written |= request.written;
  return {*image->image, VK_IMAGE_LAYOUT_GENERAL, info.mipLevels, info.arrayLayers};
}

VkImageCreateInfo CaseImages::describe(const shaderd_vk_image_request& request, const Extent& extent) const {
  const shaderd_image_info& guest = *request.info;
  const VkImageType type = request.type;
  const bool solid = type == VK_IMAGE_TYPE_3D;
  VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
      .imageType = type,
      .format = raw_format(guest),
      .extent = {extent.width, type == VK_IMAGE_TYPE_1D ? 1 : extent.height, solid ? extent.depth : 1},
      .arrayLayers = solid ? 1 : extent.depth,
      .samples = static_cast<VkSampleCountFlagBits>(guest.samples),
      .usage =
          VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  const uint32_t largest = std::max({info.extent.width, info.extent.height, info.extent.depth});
  info.mipLevels = guest.samples == 1 ? std::min<uint32_t>(extent.levels, std::bit_width(largest)) : 1;
  if (request.binding->comparison || info.format == VK_FORMAT_UNDEFINED) {
    info.format = request.view_format;
  } else if (guest.samples == 1 || device_.has(Feature::StorageImageMultisample)) {
    info.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
  }
  if (type == VK_IMAGE_TYPE_2D && extent.width == extent.height && extent.depth >= kCubeFaces &&
      guest.samples == 1) {
    info.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  }
  return info;
}

void CaseImages::upload(VkCommandBuffer commands, Image& image, VkImageAspectFlags aspect,
                        uint32_t texel_bits) {
  const VkImageCreateInfo& info = image.info;
  const uint32_t block = has_blocks(info.format) ? kBlockSize : 1;
  uint64_t address = image.address;
  VkDeviceSize offset = 0;
  for (uint32_t level = 0; level < info.mipLevels; ++level) {
    const auto shrink = [&](uint32_t size) { return std::max(size >> level, 1U); };
    const auto blocks = [&](uint32_t size) { return uint64_t{(size + block - 1) / block}; };
    const VkExtent3D extent{shrink(info.extent.width), shrink(info.extent.height), shrink(info.extent.depth)};
    const uint64_t size =
        blocks(extent.width) * blocks(extent.height) * extent.depth * info.arrayLayers * texel_bits / 8;
    image.levels.push_back({{.bufferOffset = offset,
                             .imageSubresource = {aspect, level, 0, info.arrayLayers},
                             .imageExtent = extent},
                            address,
                            size});
    address += size;
    offset += (size + kLevelAlignment - 1) / kLevelAlignment * kLevelAlignment;
  }
  const std::span<const std::byte> texels = memory_.bytes(image.address, address - image.address);
  const HostBuffer& staging = image.staging.emplace(device_, offset);
  for (const Level& level : image.levels) {
    std::copy_n(&texels[level.address - image.address], level.size,
                &staging.bytes()[level.copy.bufferOffset]);
    vkCmdCopyBufferToImage(commands, *staging, *image.image, VK_IMAGE_LAYOUT_GENERAL, 1, &level.copy);
  }
}

void CaseImages::clear(VkCommandBuffer commands, const Image& image, VkImageAspectFlags aspect) {
  const VkImageSubresourceRange range = everything(aspect);
  const VkClearValue zero{};
  if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT) {
    vkCmdClearDepthStencilImage(commands, *image.image, VK_IMAGE_LAYOUT_GENERAL, &zero.depthStencil, 1,
                                &range);
  } else {
    vkCmdClearColorImage(commands, *image.image, VK_IMAGE_LAYOUT_GENERAL, &zero.color, 1, &range);
  }
}

void CaseImages::record_downloads(VkCommandBuffer commands) const {
  for (const Image& image : images_) {
    if (!image.written) continue;
    for (const Level& level : image.levels) {
      vkCmdCopyImageToBuffer(commands, *image.image, VK_IMAGE_LAYOUT_GENERAL, **image.staging, 1,
                             &level.copy);
    }
  }
}

void CaseImages::write_back() const {
  for (const Image& image : images_) {
    if (!image.written) continue;
    for (const Level& level : image.levels) {
      std::copy_n(&image.staging->bytes()[level.copy.bufferOffset], level.size,
                  memory_.bytes(level.address, level.size).begin());
    }
  }
}

}  // namespace shaderd::vulkan
