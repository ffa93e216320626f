#pragma once

#include <vector>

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

  const Framebuffer& framebuffer() const { return framebuffer_; }
  // Sets the work's arguments, and its state, which points into this object.
  void describe(shaderd_vk_work& work) const;
  void set_viewports(VkCommandBuffer commands) const;

 private:
  void describe_framebuffer();
  void describe_rasteriser();
  void describe_depth_and_stencil();
  void describe_blending();

  const Device& device_;
  const v1::Draw& draw_;
  Framebuffer framebuffer_;
  std::vector<VkViewport> viewports_;
  shaderd_vk_state state_{sizeof state_};
};

}  // namespace shaderd::vulkan
