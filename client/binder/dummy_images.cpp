#include "binder/dummy_images.h"

namespace shaderd::binder {
namespace {

shaderd_image_info dummy_info(const shaderd_binding& binding) {
  uint32_t format = VK_FORMAT_R8G8B8A8_UNORM;
  if (binding.number_class == SHADERD_CLASS_UINT) format = VK_FORMAT_R8G8B8A8_UINT;
  if (binding.number_class == SHADERD_CLASS_SINT) format = VK_FORMAT_R8G8B8A8_SINT;
  return {.vk_format = format,
          .vk_srgb_format = format,
          .vk_linear_format = format,
          .samples = binding.shape >= SHADERD_SHAPE_2D_MULTISAMPLED ? 4U : 1U,
          .levels = 1,
          .layers = binding.shape == SHADERD_SHAPE_CUBE_ARRAY ? 6U : 1U};
}

}  // namespace

DummyImages::Dummy::Dummy(const Device& device, const shaderd_binding& binding) {
  const shaderd_descriptor none{};
  const shaderd_image_info guest = dummy_info(binding);
  const shaderd_vk_image_request request = image_request(binding, none, guest);
  VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                         .imageType = request.type,
                         .format = request.view_format,
                         .extent = {1, 1, 1},
                         .mipLevels = 1,
                         .arrayLayers = guest.layers,
                         .samples = static_cast<VkSampleCountFlagBits>(guest.samples),
                         .usage = request.usage | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  if (binding.shape == SHADERD_SHAPE_CUBE_ARRAY) info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  image = SHADERD_CREATE(device, Image, info);
  VkMemoryRequirements needs;
  device.vkGetImageMemoryRequirements(device.handle, *image, &needs);
  const Memory& bound = memory.emplace(device, needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  check(device.vkBindImageMemory(device.handle, *image, bound->memory, bound->offset), "vkBindImageMemory");
  const ViewShape shape = *ViewShape::of(device, request, {}, 0);
  view = shape.create(device, *image);
  range = shape.range;
}

VkDescriptorImageInfo DummyImages::find(const shaderd_binding& binding, VkCommandBuffer setup) {
  const std::array<uint32_t, 6> key{binding.kind,         binding.shape,
                                    binding.number_class, binding.view_format,
                                    binding.comparison,   binding.written || binding.atomic};
  Dummy& dummy = dummies_.try_emplace(key, device_, binding).first->second;
  if (std::exchange(dummy.recording, recording_) != recording_) clear(dummy, setup);
  return {.imageView = *dummy.view, .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
}

void DummyImages::clear(const Dummy& dummy, VkCommandBuffer setup) const {
  VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                               .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                               .image = *dummy.image,
                               .subresourceRange = dummy.range};
  device_.vkCmdPipelineBarrier(setup, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                               nullptr, 0, nullptr, 1, &barrier);
  const VkClearValue zero{};
  if (dummy.range.aspectMask == VK_IMAGE_ASPECT_DEPTH_BIT) {
    device_.vkCmdClearDepthStencilImage(setup, *dummy.image, VK_IMAGE_LAYOUT_GENERAL, &zero.depthStencil, 1,
                                        &dummy.range);
  } else {
    device_.vkCmdClearColorImage(setup, *dummy.image, VK_IMAGE_LAYOUT_GENERAL, &zero.color, 1, &dummy.range);
  }
  barrier.srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT;
  barrier.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  barrier.oldLayout = VK_IMAGE_LAYOUT_GENERAL;
  device_.vkCmdPipelineBarrier(setup, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                               0, nullptr, 0, nullptr, 1, &barrier);
}

}  // namespace shaderd::binder
