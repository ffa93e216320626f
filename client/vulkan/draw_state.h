#pragma once

#include <vector>

#include "vulkan/pipeline.h"
#include "vulkan/render_targets.h"

namespace shaderd::v1 {
class Draw;
}

namespace shaderd::vulkan {

// A case's draw in Vulkan's terms. The constructor throws if it is inconsistent or beyond the device.
class DrawState {
 public:
  // `first` is the variant of the first stage.
  DrawState(const Device& device, const v1::Draw& draw, const shaderd_variant& first);
  DrawState(const DrawState&) = delete;

  const Framebuffer& framebuffer() const { return framebuffer_; }
  // The fixed-function state. It points into this object.
  VkGraphicsPipelineCreateInfo pipeline_state() const;
  // Its indices are bound from `memory`.
  DrawCall call(const GuestMirror& memory) const;

 private:
  void describe_framebuffer();
  void describe_rasteriser(bool last_vertex_provokes);
  void describe_depth_and_stencil();
  void describe_blending();

  const Device& device_;
  const v1::Draw& draw_;
  Framebuffer framebuffer_;
  std::vector<VkFormat> formats_;
  std::vector<VkViewport> viewports_;
  std::vector<VkRect2D> scissors_;
  std::vector<VkPipelineColorBlendAttachmentState> blends_;

  VkPipelineRenderingCreateInfo rendering_{};
  VkPipelineInputAssemblyStateCreateInfo assembly_{};
  VkPipelineViewportStateCreateInfo viewport_{};
  VkPipelineRasterizationProvokingVertexStateCreateInfoEXT provoking_{};
  VkPipelineRasterizationStateCreateInfo rasterisation_{};
  VkPipelineMultisampleStateCreateInfo multisample_{};
  VkPipelineDepthStencilStateCreateInfo depth_stencil_{};
  VkPipelineColorBlendStateCreateInfo blend_{};
};

}  // namespace shaderd::vulkan
