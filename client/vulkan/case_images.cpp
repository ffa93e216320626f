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

// One texel, of a format that suits the binding.
shaderd_image_info dummy_info(const shaderd_binding& binding) {
  VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
  if (binding.number_class == SHADERD_CLASS_UINT) format = VK_FORMAT_R8G8B8A8_UINT;
  if (binding.number_class == SHADERD_CLASS_SINT) format = VK_FORMAT_R8G8B8A8_SINT;
  uint32_t bits = 32;
  switch (binding.view_format) {
  case SHADERD_VIEW_R8_UINT: bits = 8; break;
  case SHADERD_VIEW_R16_UINT: bits = 16; break;
  case SHADERD_VIEW_R32G32_UINT:
  case SHADERD_VIEW_R64_UINT: bits = 64; break;
  case SHADERD_VIEW_R32G32B32A32_UINT: bits = 128; break;
  default: break;
  }
  return {.texel_bits = bits,
          .vk_format = format,
          .vk_srgb_format = format,
          .vk_linear_format = format,
          .samples = binding.shape >= SHADERD_SHAPE_2D_MULTISAMPLED ? 4U : 1U,
          .levels = 1,
          .layers = binding.shape == SHADERD_SHAPE_CUBE_ARRAY ? kCubeFaces : 1};
}

}  // namespace

VkImageView CaseImages::view(VkCommandBuffer commands, const shaderd_binding& binding,
                             const shaderd_descriptor& descriptor, uint32_t level) {
  const auto extent = extents_.find(descriptor.address);
  if (extent == extents_.end()) return VK_NULL_HANDLE;
  shaderd_image_info guest{sizeof guest};
  shaderd_decode_image(&descriptor, &guest);
  const VkImageCreateInfo info = describe(binding, guest, extent->second);

  if (guest.first_level + level >= info.mipLevels || guest.first_layer >= info.arrayLayers)
    return VK_NULL_HANDLE;
  guest.levels = std::min(guest.levels, info.mipLevels - guest.first_level);
  guest.layers = std::min(guest.layers, info.arrayLayers - guest.first_layer);
  if (!device_.has_view_min_lod()) guest.min_lod = 0;
  const bool whole_cubes =
      (info.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) && guest.layers % kCubeFaces == 0;
  if (binding.shape == SHADERD_SHAPE_CUBE_ARRAY && !whole_cubes) return VK_NULL_HANDLE;

  VkFormatProperties support;
  vkGetPhysicalDeviceFormatProperties(device_.physical(), view_format(binding, guest), &support);
  if (support.optimalTilingFeatures == 0) {
    throw Failure(fmt::format("the image at {:#x} needs VkFormat {}, which the device lacks",
                              descriptor.address, static_cast<int>(view_format(binding, guest))));
  }

  const auto known = std::find_if(images_.begin(), images_.end(), [&](const Image& image) {
    return image.address == descriptor.address && image.info.format == info.format &&
           image.info.imageType == info.imageType && image.info.samples == info.samples;
  });
  const bool fresh = known == images_.end();
  Image& image = fresh ? create(commands, descriptor.address, info, aspect(binding)) : *known;
  if (fresh && guest.samples == 1) upload(commands, image, aspect(binding), guest.texel_bits);
  if (fresh && guest.samples != 1) clear(commands, image, aspect(binding));
  image.written |= binding.written || binding.atomic;
  return *views_.emplace_back(create_view(*device_, *image.image, binding, guest, level));
}

VkImageView CaseImages::dummy(VkCommandBuffer commands, const shaderd_binding& binding) {
  VkImageView& view = dummies_[{binding.set, binding.number}];
  if (view) return view;
  const shaderd_image_info guest = dummy_info(binding);
  const Image& image =
      create(commands, 0, describe(binding, guest, {.depth = guest.layers}), aspect(binding));
  clear(commands, image, aspect(binding));
  return view = *views_.emplace_back(create_view(*device_, *image.image, binding, guest, 0));
}

VkImageCreateInfo CaseImages::describe(const shaderd_binding& binding, const shaderd_image_info& guest,
                                       const Extent& extent) const {
  const VkImageType type = image_type(binding);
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
  if (binding.comparison || info.format == VK_FORMAT_UNDEFINED) {
    info.format = view_format(binding, guest);
  } else if (guest.samples == 1 || device_.target().features.has(Feature::StorageImageMultisample)) {
    info.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
  }
  if (type == VK_IMAGE_TYPE_2D && extent.width == extent.height && extent.depth >= kCubeFaces &&
      guest.samples == 1) {
    info.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  }
  return info;
}

CaseImages::Image& CaseImages::create(VkCommandBuffer commands, uint64_t address,
                                      const VkImageCreateInfo& info, VkImageAspectFlags aspect) {
  return images_.emplace_back(Image{address, info, {device_, commands, address, info, aspect}});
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
