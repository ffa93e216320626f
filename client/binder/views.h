#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "binder/device.h"

namespace shaderd::binder {

// What an image binding needs of the image that a T# names. It points to its arguments.
shaderd_vk_image_request image_request(const shaderd_binding& binding, const shaderd_descriptor& descriptor,
                                       const shaderd_image_info& info);

// All that tells one view of an image from another.
struct ViewShape {
  // `level` counts from the T#'s first, and matters only to a storage image. Nothing if the T# selects no
  // part of the image.
  static std::optional<ViewShape> of(const Device& device, const shaderd_vk_image_request& request,
                                     const shaderd_vk_image& image, uint32_t level);

  Owned<VkImageView> create(const Device& device, VkImage image) const;

  VkImageViewType type;
  VkFormat format;
  VkImageUsageFlags usage;
  VkComponentMapping components;
  VkImageSubresourceRange range;
  float min_lod;
};

// The binder's views of the emulator's images. Thread-safe.
class Views {
 public:
  explicit Views(const Device& device) : device_(device) {}

  VkImageView find(VkImage image, const ViewShape& shape);
  void forget(VkImage image);

 private:
  const Device& device_;
  std::mutex mutex_;
  std::unordered_map<VkImage, std::vector<std::pair<ViewShape, Owned<VkImageView>>>> views_;
};

}  // namespace shaderd::binder
