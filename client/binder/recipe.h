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

  // The pipelines of the work's passes, in order, and then its own.
  std::vector<Owned<VkPipeline>> build(const Device& device, VkPipelineLayout layout,
                                       VkPipelineCache cache) const;

 private:
  struct Module {
    VkShaderStageFlagBits stage;
    std::span<const uint32_t> code;
    uint32_t subgroup_size;  // zero: any
  };
  using Stages = std::span<const VkPipelineShaderStageCreateInfo>;

  Module module_of(const shaderd_variant& variant, uint32_t index);
  void add_modules(const shaderd_variant& variant);
  Owned<VkPipeline> build(const Device& device, std::span<const Module> parts, VkPipelineLayout layout,
                          VkPipelineCache cache) const;
  void check_draw(const Device& device, Variants variants) const;
  VkResult build_graphics(const Device& device, Stages stages, VkPipelineLayout layout, VkPipelineCache cache,
                          VkPipeline& pipeline) const;
  bool is_mesh() const { return stages_ & VK_SHADER_STAGE_MESH_BIT_EXT; }

  Description description_;
  std::shared_ptr<const void> owner_;
  std::vector<std::vector<uint32_t>> copies_;
  std::vector<Module> passes_;
  std::vector<Module> modules_;
  bool runs_in_groups_ = false;
  VkShaderStageFlags stages_ = 0;
  std::vector<uint32_t> locations_;  // of the attributes
  uint32_t patch_control_points_ = 0;
  uint32_t color_mask_ = 0;
};

}  // namespace shaderd::binder
