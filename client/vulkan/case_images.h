#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "vulkan/guest_mirror.h"

namespace shaderd::vulkan {

// A case's images on the device. Each is made when a T# first names it, in that T#'s format, so the case
// itself only says how the texels are laid out.
class CaseImages {
 public:
  struct Extent {
    uint32_t width = 1;
    uint32_t height = 1;
    uint32_t depth = 1;  // slices or layers
    uint32_t levels = 1;
  };

  // `extents` is by base address.
  CaseImages(const Device& device, const GuestMirror& memory, std::map<uint64_t, Extent> extents)
      : device_(device), memory_(memory), extents_(std::move(extents)) {}

  // Records an upload if one is due. The image is null if the case has none that suits.
  shaderd_vk_image find(VkCommandBuffer commands, const shaderd_vk_image_request& request);

  // Written images return to guest memory in two steps: on the device, then on the host once that has run.
  void record_downloads(VkCommandBuffer commands) const;
  void write_back() const;

 private:
  struct Level {
    VkBufferImageCopy copy;
    uint64_t address;
    uint64_t size;
  };

  struct Image {
    uint64_t address = 0;
    VkImageCreateInfo info{};
    DeviceImage image;
    // Absent where the image starts as zeros.
    std::optional<HostBuffer> staging;
    std::vector<Level> levels;
    bool written = false;
  };

  VkImageCreateInfo describe(const shaderd_vk_image_request& request, const Extent& extent) const;
  void upload(VkCommandBuffer commands, Image& image, VkImageAspectFlags aspect, uint32_t texel_bits);
  static void clear(VkCommandBuffer commands, const Image& image, VkImageAspectFlags aspect);

  const Device& device_;
  const GuestMirror& memory_;
  std::map<uint64_t, Extent> extents_;
  std::list<Image> images_;
};

}  // namespace shaderd::vulkan
