#pragma once

#include <array>
#include <map>

#include "binder/views.h"

namespace shaderd::binder {

// Images of one texel, for descriptors that name none. A recorder has its own and clears them in each
// recording, so it never depends on commands that may not have been submitted.
class DummyImages {
 public:
  explicit DummyImages(const Device& device) : device_(device) {}

  VkDescriptorImageInfo find(const shaderd_binding& binding, VkCommandBuffer setup);
  void reset() { ++recording_; }

 private:
  struct Dummy {
    Dummy(const Device& device, const shaderd_binding& binding);

    Owned<VkImage> image;
    std::optional<Memory> memory;
    Owned<VkImageView> view;
    VkImageSubresourceRange range;
    uint64_t recording = 0;  // the last that cleared it
  };

  void clear(const Dummy& dummy, VkCommandBuffer setup) const;

  const Device& device_;
  std::map<std::array<uint32_t, 6>, Dummy> dummies_;
  uint64_t recording_ = 1;
};

}  // namespace shaderd::binder
