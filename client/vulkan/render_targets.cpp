#include "vulkan/render_targets.h"

#include <fmt/core.h>

namespace shaderd::vulkan {

RenderTargets::RenderTargets(const Device& device, VkCommandBuffer commands, const Framebuffer& framebuffer)
    : device_(device), framebuffer_(framebuffer) {
  for (const Framebuffer::Target& target : framebuffer.colours) {
    Attachment& attachment = colours_.emplace_back();
    if (!target.format) continue;
    attachment =
        create(commands, target.address, target.format->format, VK_IMAGE_ASPECT_COLOR_BIT,
               target.format->is_integer() ? VK_RESOLVE_MODE_SAMPLE_ZERO_BIT : VK_RESOLVE_MODE_AVERAGE_BIT);
    attachment.info.clearValue = target.clear;
  }
  const Framebuffer::Target& depth = framebuffer.depth;
  const Framebuffer::Target& stencil = framebuffer.stencil;
  if (!depth.format && !stencil.format) return;
  depth_stencil_ = create(commands, (depth.format ? depth : stencil).address, framebuffer.shared_format(),
                          VK_IMAGE_ASPECT_DEPTH_BIT | (stencil.format ? VK_IMAGE_ASPECT_STENCIL_BIT : 0),
                          VK_RESOLVE_MODE_SAMPLE_ZERO_BIT);
  depth_stencil_.info.clearValue.depthStencil = {depth.clear.depthStencil.depth,
                                                 stencil.clear.depthStencil.stencil};
}

RenderTargets::Attachment RenderTargets::create(VkCommandBuffer commands, uint64_t address, VkFormat format,
                                                VkImageAspectFlags aspects, VkResolveModeFlagBits resolve) {
  const VkImageUsageFlags usage = aspects == VK_IMAGE_ASPECT_COLOR_BIT
                                      ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
                                      : VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
  const auto add_image = [&](VkSampleCountFlagBits samples) {
    const VkImageCreateInfo image{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                  .imageType = VK_IMAGE_TYPE_2D,
                                  .format = format,
                                  .extent = {framebuffer_.extent.width, framebuffer_.extent.height, 1},
                                  .mipLevels = 1,
                                  .arrayLayers = framebuffer_.layers,
                                  .samples = samples,
                                  .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    const VkImageViewCreateInfo view{
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = *images_.emplace_back(device_, commands, address, image, aspects),
        .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        .format = format,
        .subresourceRange = everything(aspects)};
    return *views_.emplace_back(*device_, vkCreateImageView, view, "vkCreateImageView");
  };
  VkRenderingAttachmentInfo info{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                 .imageView = add_image(framebuffer_.samples),
                                 .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                 .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                 .storeOp = VK_ATTACHMENT_STORE_OP_STORE};
  if (framebuffer_.samples != VK_SAMPLE_COUNT_1_BIT) {
    info.resolveMode = resolve;
    info.resolveImageView = add_image(VK_SAMPLE_COUNT_1_BIT);
    info.resolveImageLayout = VK_IMAGE_LAYOUT_GENERAL;
  }
  return {info, *images_.back()};
}

void RenderTargets::begin(VkCommandBuffer commands) {
  std::vector<VkRenderingAttachmentInfo> colours;
  colours.reserve(colours_.size());
  for (const Attachment& attachment : colours_) colours.push_back(attachment.info);
  const VkRenderingInfo info{
      .sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
      .renderArea = {{}, framebuffer_.extent},
      .layerCount = framebuffer_.layers,
      .colorAttachmentCount = static_cast<uint32_t>(colours.size()),
      .pColorAttachments = colours.data(),
      .pDepthAttachment = framebuffer_.depth.format ? &depth_stencil_.info : nullptr,
      .pStencilAttachment = framebuffer_.stencil.format ? &depth_stencil_.info : nullptr};
  vkCmdBeginRendering(commands, &info);
  for (Attachment& attachment : colours_) attachment.info.loadOp = VK_ATTACHMENT_LOAD_OP_LOAD;
  depth_stencil_.info.loadOp = VK_ATTACHMENT_LOAD_OP_LOAD;
}

void RenderTargets::record_downloads(VkCommandBuffer commands, const GuestMirror& memory) const {
  const VkExtent2D extent = framebuffer_.extent;
  const auto download = [&](const Framebuffer::Target& target, const Attachment& attachment,
                            VkImageAspectFlags aspect) {
    if (!target.format) return;
    const uint32_t alignment = std::max(target.format->bytes(), 4U);
    if (target.address % alignment != 0) {
      fail(fmt::format("the target at {:#x} is not aligned to {} bytes", target.address, alignment));
    }
    const uint64_t size =
        uint64_t{extent.width} * extent.height * framebuffer_.layers * target.format->bytes();
    const VkBufferImageCopy copy{.bufferOffset = memory.offset_of(target.address, size),
                                 .imageSubresource = {aspect, 0, 0, framebuffer_.layers},
                                 .imageExtent = {extent.width, extent.height, 1}};
    vkCmdCopyImageToBuffer(commands, attachment.resolved, VK_IMAGE_LAYOUT_GENERAL, *memory.buffer(), 1,
                           &copy);
  };
  for (size_t index = 0; index < colours_.size(); ++index)
    download(framebuffer_.colours[index], colours_[index], VK_IMAGE_ASPECT_COLOR_BIT);
  download(framebuffer_.depth, depth_stencil_, VK_IMAGE_ASPECT_DEPTH_BIT);
  download(framebuffer_.stencil, depth_stencil_, VK_IMAGE_ASPECT_STENCIL_BIT);
}

}  // namespace shaderd::vulkan
