#pragma once

#include <list>

#include "binder/pipeline_key.h"

namespace shaderd::binder {

// Sizes the memory in which a draw's stages leave their work for the next, and owns that of passes.
class WorkMemory {
 public:
  explicit WorkMemory(const Device& device);

  VkDeviceSize patch_bytes(const shaderd_vk_work& work) const;
  // Barriers keep the draws apart, so they all share one buffer.
  VkDescriptorBufferInfo for_passes(const shaderd_vk_work& work);

  // Draws whose size only the GPU knows get that much from now on.
  void note_shortage(bool of_patches, uint64_t needed);
  // Once nothing is in use.
  void reset();

 private:
  const Device& device_;
  const VkDeviceSize patch_limit_;
  const VkDeviceSize pass_limit_;
  // Each draw has its own patch memory, so that starts smaller.
  VkDeviceSize patch_allowance_ = 4 << 20;
  VkDeviceSize pass_allowance_ = 32 << 20;
  std::list<Buffer> buffers_;  // the largest is last
};

}  // namespace shaderd::binder
