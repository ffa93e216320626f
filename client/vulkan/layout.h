#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shaderd/graphics.h"
#include "vulkan/handle.h"

namespace shaderd::vulkan {

// One for each of a pipeline's guest programs, in its order.
using Results = std::span<const shaderd_result* const>;

using DescriptorPool = Handle<VkDescriptorPool, vkDestroyDescriptorPool>;

// Where guest resources live on the device. An emulator implements this over its own caches. What it
// returns must outlive the commands that use it.
class Resources {
 public:
  virtual ~Resources() = default;

  // The guest memory from `start` to `end`, cut short where the mapping that holds `address` ends. `start`
  // is `address` rounded down, and may lie before that mapping. A null buffer if `address` is unmapped.
  virtual VkDescriptorBufferInfo guest_buffer(uint64_t start, uint64_t address, uint64_t end) = 0;
  // A null descriptor, or else at least `size` bytes of zeros, which a `written` binding may overwrite.
  virtual VkDescriptorBufferInfo dummy_buffer(uint32_t size, bool written) = 0;
  virtual VkDescriptorBufferInfo upload(std::span<const uint32_t> data) = 0;
  virtual VkDescriptorBufferInfo gds() = 0;
  // Of SHADERD_WORKSPACE_BYTES, zeroed once.
  virtual VkDescriptorBufferInfo workspace() = 0;
  // See page_table.h.
  virtual VkDescriptorBufferInfo page_table() = 0;
  virtual VkDescriptorBufferInfo fault_buffer() = 0;
  // The same range for both stages of a draw, of shaderd_patch_memory_bytes(), with its first word zero.
  virtual VkDescriptorBufferInfo patch_memory() = 0;

  // Views are in VK_IMAGE_LAYOUT_GENERAL; see image_state.h. A null view if there is no such image.
  virtual VkImageView image(const shaderd_binding& binding, const shaderd_descriptor& descriptor,
                            uint32_t level) = 0;
  // A view of zeros with the binding's shape, number class and view format.
  virtual VkImageView dummy_image(const shaderd_binding& binding) = 0;
  virtual VkSampler sampler(const shaderd_binding& binding, const shaderd_descriptor& descriptor) = 0;
};

// The pipeline layout that some results need between them. They must not share a binding or a push constant.
class Layout {
 public:
  Layout(VkDevice device, Results results);

  VkPipelineLayout operator*() const { return *layout_; }

  // Pushes each stage's constants and binds its resources. Keep the pool until the commands have run.
  [[nodiscard]] DescriptorPool bind(VkCommandBuffer commands, VkPipelineBindPoint point, Results results,
                                    Resources& resources) const;

 private:
  VkDevice device_;
  std::vector<Handle<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout>> owned_set_layouts_;
  std::vector<VkDescriptorSetLayout> set_layouts_;
  std::vector<VkDescriptorPoolSize> pool_sizes_;
  Handle<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
};

}  // namespace shaderd::vulkan
