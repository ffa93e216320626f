#pragma once

#include "vulkan/layout.h"

namespace shaderd::vulkan {

// The arguments of the guest's draw.
struct DrawCall {
  uint32_t count = 0;  // of vertices, or of indices
  uint32_t instance_count = 1;
  // What the guest puts in the user data for its shader to add.
  int32_t first_vertex = 0;
  uint32_t first_instance = 0;
  VkDescriptorBufferInfo indices{};  // a null buffer if there are none
  VkIndexType index_type = VK_INDEX_TYPE_UINT16;
};

// A pipeline built from results' metadata alone. The device must have their required features enabled.
//
// It serves all results with the same content ids, table lengths, and formats, rates and strides of vertex
// inputs.
class Pipeline {
 public:
  // For a dispatch.
  Pipeline(VkDevice device, const shaderd_result& result);
  // For a draw. `state` has the guest's fixed-function state. The stages, the layout and the vertex input are
  // added to it, and whatever else the variants dictate is overridden.
  Pipeline(VkDevice device, Results results, VkGraphicsPipelineCreateInfo state);

  // Binds the pipeline and one draw's resources. Keep the pool until the commands have run.
  [[nodiscard]] DescriptorPool bind(VkCommandBuffer commands, Results results, Resources& resources) const;

  // Follows bind(), within a render pass. `first` is the first of the results.
  void draw(VkCommandBuffer commands, const shaderd_result& first, const DrawCall& call) const;

 private:
  VkDevice device_;
  VkPipelineBindPoint point_;
  Layout layout_;
  Handle<VkPipeline, vkDestroyPipeline> pipeline_;
};

}  // namespace shaderd::vulkan
