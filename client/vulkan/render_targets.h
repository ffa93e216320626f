#pragma once

#include <array>
#include <list>
#include <vector>

#include "vulkan/guest_mirror.h"
#include "vulkan/texel_format.h"

namespace shaderd::vulkan {

// Where a draw's pixels go in guest memory, and what they start as.
struct Framebuffer {
  struct Target {
    uint64_t address = 0;
    const TexelFormat* format = nullptr;  // null if there is no such target
    VkClearValue clear{};
  };

  VkExtent2D extent{};
  uint32_t layers = 1;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  std::vector<Target> colours;
  Target depth;
  Target stencil;

  VkFormat depth_format() const { return depth.format ? shared_format() : VK_FORMAT_UNDEFINED; }
  VkFormat stencil_format() const { return stencil.format ? shared_format() : VK_FORMAT_UNDEFINED; }
  // Depth and stencil have to share an image.
  VkFormat shared_format() const {
    return stencil.format ? VK_FORMAT_D32_SFLOAT_S8_UINT : depth.format->format;
  }
};

// A framebuffer's images on the device.
class RenderTargets {
 public:
  RenderTargets(const Device& device, VkCommandBuffer commands, const Framebuffer& framebuffer);

  // Begins rendering. The first call clears the targets.
  void begin(VkCommandBuffer commands);
  // Once rendering has ended, copies them to their addresses.
  void record_downloads(VkCommandBuffer commands, const GuestMirror& memory) const;

 private:
  struct Attachment {
    VkRenderingAttachmentInfo info{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO};
    VkImage resolved = VK_NULL_HANDLE;
  };

  Attachment create(VkCommandBuffer commands, uint64_t address, VkFormat format, VkImageAspectFlags aspects,
                    VkResolveModeFlagBits resolve);

  const Device& device_;
  const Framebuffer& framebuffer_;
  std::list<DeviceImage> images_;
  std::vector<ImageView> views_;
  std::vector<Attachment> colours_;
  Attachment depth_stencil_;
};

}  // namespace shaderd::vulkan
