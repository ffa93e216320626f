#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "vulkan/guest_mirror.h"
#include "vulkan/image_state.h"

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

  // Both record an upload if one is due. view() is null if the T# selects nothing that the case has.
  VkImageView view(VkCommandBuffer commands, const shaderd_binding& binding,
                   const shaderd_descriptor& descriptor, uint32_t level);
  VkImageView dummy(VkCommandBuffer commands, const shaderd_binding& binding);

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

  VkImageCreateInfo describe(const shaderd_binding& binding, const shaderd_image_info& guest,
                             const Extent& extent) const;
  Image& create(VkCommandBuffer commands, uint64_t address, const VkImageCreateInfo& info,
                VkImageAspectFlags aspect);
  void upload(VkCommandBuffer commands, Image& image, VkImageAspectFlags aspect, uint32_t texel_bits);
  static void clear(VkCommandBuffer commands, const Image& image, VkImageAspectFlags aspect);

  const Device& device_;
  const GuestMirror& memory_;
  std::map<uint64_t, Extent> extents_;
  std::list<Image> images_;
  std::vector<ImageView> views_;
  std::map<std::pair<uint32_t, uint32_t>, VkImageView> dummies_;  // by set and binding
};

}  // namespace shaderd::vulkan
