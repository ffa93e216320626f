#pragma once

#include <memory>
#include <vector>

#include "binder/pipeline_key.h"

namespace shaderd::binder {

// All that it takes to build a pipeline on another thread, once its results are gone.
class Recipe {
 public:
  // Throws if the variants and the description make no pipeline. `owner` keeps the variants' code alive;
  // without one, that is copied.
  Recipe(const Device& device, Variants variants, Description description, std::shared_ptr<const void> owner);

  Owned<VkPipeline> build(const Device& device, VkPipelineLayout layout, VkPipelineCache cache) const;

 private:
  struct Module {
    VkShaderStageFlagBits stage;
    std::span<const uint32_t> code;
    uint32_t subgroup_size;  // zero: any
  };
  using Stages = std::span<const VkPipelineShaderStageCreateInfo>;

  void add(const shaderd_module& module, uint32_t subgroup_size);
  void check_draw(const Device& device, Variants variants) const;
  VkResult build_graphics(const Device& device, Stages stages, VkPipelineLayout layout, VkPipelineCache cache,
                          VkPipeline& pipeline) const;
  bool is_mesh() const { return stages_ & VK_SHADER_STAGE_MESH_BIT_EXT; }

  Description description_;
  std::shared_ptr<const void> owner_;
  std::vector<std::vector<uint32_t>> copies_;
  std::vector<Module> modules_;
  VkShaderStageFlags stages_ = 0;
  std::vector<uint32_t> locations_;  // of the attributes
  uint32_t patch_control_points_ = 0;
  uint32_t color_mask_ = 0;
};

}  // namespace shaderd::binder
