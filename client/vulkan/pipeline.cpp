#include "vulkan/pipeline.h"

#include <algorithm>
#include <array>
#include <list>

#include "vulkan/stages.h"

namespace shaderd::vulkan {
namespace {

constexpr uint32_t kLargestElement = 16;
constexpr VkShaderStageFlags kTessellation =
    VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT | VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT;

// Every module of some variants.
class Modules {
 public:
  Modules(VkDevice device, Results results) {
    for (const shaderd_result* result : results) {
      const shaderd_variant& variant = *result->variant;
      add(device, {variant.host_stage, variant.spirv, variant.spirv_words});
      if (variant.subgroup_size != 0 &&
          (variant.required_features & SHADERD_FEATURE_BIT(SHADERD_FEATURE_SUBGROUP_SIZE_CONTROL))) {
        require_subgroups(variant.subgroup_size);
      }
      for (const shaderd_module* module : further_modules(variant)) add(device, *module);
    }
  }

  std::span<const VkPipelineShaderStageCreateInfo> stages() const { return stages_; }
  VkShaderStageFlags bits() const { return bits_; }

 private:
  void add(VkDevice device, const shaderd_module& module) {
    const VkShaderStageFlagBits stage = stage_bit(module.host_stage);
    if (bits_ & stage)
      throw Failure("two results have a module for host stage " + std::to_string(module.host_stage));
    bits_ |= stage;
    const VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = module.spirv_words * 4,
                                        .pCode = module.spirv};
    stages_.push_back(
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
         .stage = stage,
         .module = *modules_.emplace_back(device, vkCreateShaderModule, info, "vkCreateShaderModule"),
         .pName = "main"});
  }

  void require_subgroups(uint32_t size) {
    subgroups_.push_back({.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
                          .requiredSubgroupSize = size});
    stages_.back().pNext = &subgroups_.back();
    stages_.back().flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }

  std::vector<Handle<VkShaderModule, vkDestroyShaderModule>> modules_;
  std::list<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo> subgroups_;
  std::vector<VkPipelineShaderStageCreateInfo> stages_;
  VkShaderStageFlags bits_ = 0;
};

void check_stages(Results results, VkShaderStageFlags stages, VkPrimitiveTopology topology) {
  if (stages & VK_SHADER_STAGE_COMPUTE_BIT) throw Failure("a compute shader cannot be drawn");
  if (results.empty() ||
      !(stages_of(*results[0]->variant) & (VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_MESH_BIT_EXT))) {
    throw Failure("a draw has to start with a vertex, geometry or hull program");
  }
  if (stages & VK_SHADER_STAGE_MESH_BIT_EXT) {
    if (stages & (VK_SHADER_STAGE_VERTEX_BIT | kTessellation | VK_SHADER_STAGE_GEOMETRY_BIT))
      throw Failure("a mesh shader can be followed by nothing but a fragment shader");
  } else if ((stages & kTessellation) != (topology == VK_PRIMITIVE_TOPOLOGY_PATCH_LIST ? kTessellation : 0)) {
    throw Failure("patches and rectangles need both tessellation stages, and other topologies neither");
  }
  const shaderd_variant& last = *results.back()->variant;
  if (last.pixel && !shaderd_variants_link(results[results.size() - 2]->variant, &last))
    throw Failure("the pixel shader reads a location that the stage before it does not write");
}

std::vector<shaderd_vertex_input> vertex_inputs(const shaderd_result& result) {
  const shaderd_vertex_interface* vertex = result.variant->vertex;
  std::vector<shaderd_vertex_input> inputs(vertex ? vertex->attribute_count : 0,
                                           {sizeof(shaderd_vertex_input)});
  for (uint32_t index = 0; index < inputs.size(); ++index)
    shaderd_vertex_input_of(&result, index, &inputs[index]);
  return inputs;
}

// Attribute n has binding n to itself.
class VertexInputState {
 public:
  explicit VertexInputState(const shaderd_result& result) {
    for (const shaderd_vertex_input& input : vertex_inputs(result)) {
      const auto number = static_cast<uint32_t>(bindings_.size());
      bindings_.push_back({number, input.stride,
                           input.per_instance ? VK_VERTEX_INPUT_RATE_INSTANCE : VK_VERTEX_INPUT_RATE_VERTEX});
      attributes_.push_back({input.location, number, static_cast<VkFormat>(input.vk_format)});
    }
  }

  VkPipelineVertexInputStateCreateInfo info() const {
    const auto count = static_cast<uint32_t>(bindings_.size());
    return {.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
            .vertexBindingDescriptionCount = count,
            .pVertexBindingDescriptions = bindings_.data(),
            .vertexAttributeDescriptionCount = count,
            .pVertexAttributeDescriptions = attributes_.data()};
  }

 private:
  std::vector<VkVertexInputBindingDescription> bindings_;
  std::vector<VkVertexInputAttributeDescription> attributes_;
};

// The channels that the pixel shader does not export are undefined, so they are not written.
std::vector<VkPipelineColorBlendAttachmentState> masked(const VkPipelineColorBlendStateCreateInfo& blend,
                                                        const shaderd_pixel_effects* pixel) {
  std::vector attachments(blend.pAttachments, blend.pAttachments + blend.attachmentCount);
  uint32_t mask = pixel ? pixel->color_mask : 0;
  for (VkPipelineColorBlendAttachmentState& attachment : attachments) {
    attachment.colorWriteMask &= mask & 15;
    mask >>= 4;
  }
  return attachments;
}

}  // namespace

Pipeline::Pipeline(VkDevice device, const shaderd_result& result)
    : device_(device), point_(VK_PIPELINE_BIND_POINT_COMPUTE), layout_(device, std::array{&result}) {
  const Modules modules(device, std::array{&result});
  if (modules.bits() != VK_SHADER_STAGE_COMPUTE_BIT) throw Failure("only a compute shader can be dispatched");
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = modules.stages()[0],
                                         .layout = *layout_};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "vkCreateComputePipelines");
  pipeline_ = {device, pipeline};
}

Pipeline::Pipeline(VkDevice device, Results results, VkGraphicsPipelineCreateInfo state)
    : device_(device), point_(VK_PIPELINE_BIND_POINT_GRAPHICS), layout_(device, results) {
  const Modules modules(device, results);
  check_stages(results, modules.bits(), state.pInputAssemblyState->topology);
  const shaderd_variant& first = *results[0]->variant;
  state.stageCount = static_cast<uint32_t>(modules.stages().size());
  state.pStages = modules.stages().data();
  state.layout = *layout_;

  const VertexInputState inputs(*results[0]);
  const VkPipelineVertexInputStateCreateInfo vertex_input = inputs.info();
  state.pVertexInputState = first.mesh ? nullptr : &vertex_input;
  if (first.mesh) state.pInputAssemblyState = nullptr;

  VkPipelineTessellationStateCreateInfo patches{VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO};
  if (first.vertex) patches.patchControlPoints = first.vertex->patch_control_points;
  state.pTessellationState = modules.bits() & kTessellation ? &patches : nullptr;

  VkPipelineColorBlendStateCreateInfo blend = *state.pColorBlendState;
  const auto attachments = masked(blend, results.back()->variant->pixel);
  blend.pAttachments = attachments.data();
  state.pColorBlendState = &blend;

  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &state, nullptr, &pipeline),
        "vkCreateGraphicsPipelines");
  pipeline_ = {device, pipeline};
}

DescriptorPool Pipeline::bind(VkCommandBuffer commands, Results results, Resources& resources) const {
  vkCmdBindPipeline(commands, point_, *pipeline_);
  uint32_t number = 0;
  for (const shaderd_vertex_input& input : vertex_inputs(*results[0])) {
    VkDescriptorBufferInfo range{};
    if (input.size != 0)
      range = resources.guest_buffer(input.address, input.address, input.address + input.size);
    if (!range.buffer) range = resources.dummy_buffer(kLargestElement, false);
    vkCmdBindVertexBuffers2(commands, number++, 1, &range.buffer, &range.offset,
                            range.buffer ? &range.range : nullptr, nullptr);
  }
  return layout_.bind(commands, point_, results, resources);
}

void Pipeline::draw(VkCommandBuffer commands, const shaderd_result& first, const DrawCall& call) const {
  if (const shaderd_mesh_launch* mesh = first.variant->mesh) {
    std::array<uint32_t, 3> groups{};
    shaderd_mesh_groups(mesh, call.count, call.instance_count, groups.data());
    reinterpret_cast<PFN_vkCmdDrawMeshTasksEXT>(vkGetDeviceProcAddr(device_, "vkCmdDrawMeshTasksEXT"))(
        commands, groups[0], groups[1], groups[2]);
    return;
  }
  // A module that names no base either adds its own or has none.
  const shaderd_vertex_interface* vertex = first.variant->vertex;
  const int32_t first_vertex = vertex && vertex->base_vertex ? call.first_vertex : 0;
  const uint32_t first_instance = vertex && vertex->base_instance ? call.first_instance : 0;
  if (call.indices.buffer) {
    vkCmdBindIndexBuffer(commands, call.indices.buffer, call.indices.offset, call.index_type);
    vkCmdDrawIndexed(commands, call.count, call.instance_count, 0, first_vertex, first_instance);
  } else {
    vkCmdDraw(commands, call.count, call.instance_count, first_vertex, first_instance);
  }
}

}  // namespace shaderd::vulkan
