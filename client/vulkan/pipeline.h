#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shaderd/shaderd.h"
#include "vulkan/handle.h"

namespace shaderd::vulkan {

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
  // See page_table.h.
  virtual VkDescriptorBufferInfo page_table() = 0;
  virtual VkDescriptorBufferInfo fault_buffer() = 0;

  // Views are in VK_IMAGE_LAYOUT_GENERAL; see image_state.h. A null view if there is no such image.
  virtual VkImageView image(const shaderd_binding& binding, const shaderd_descriptor& descriptor,
                            uint32_t level) = 0;
  // A view of zeros with the binding's shape, number class and view format.
  virtual VkImageView dummy_image(const shaderd_binding& binding) = 0;
  virtual VkSampler sampler(const shaderd_binding& binding, const shaderd_descriptor& descriptor) = 0;
};

// A variant's compute pipeline, built from its metadata alone. The device must have the variant's
// required features enabled.
class Pipeline {
 public:
  using DescriptorPool = Handle<VkDescriptorPool, vkDestroyDescriptorPool>;

  Pipeline(VkDevice device, const shaderd_variant& variant);

  // Binds the pipeline and one draw's resources, ready for vkCmdDispatch. Keep the pool until the commands
  // have run.
  [[nodiscard]] DescriptorPool bind(VkCommandBuffer commands, const shaderd_result& result,
                                    Resources& resources) const;

 private:
  void create_layout(const shaderd_variant& variant);

  VkDevice device_;
  std::vector<Handle<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout>> owned_set_layouts_;
  std::vector<VkDescriptorSetLayout> set_layouts_;
  std::vector<VkDescriptorPoolSize> pool_sizes_;
  Handle<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
  Handle<VkPipeline, vkDestroyPipeline> pipeline_;
};

}  // namespace shaderd::vulkan
