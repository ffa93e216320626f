#include "binder/recipe.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace shaderd::binder {
namespace {

constexpr VkShaderStageFlags kTessellation =
    VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT | VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT;

void check_state(const shaderd_vk_state& state) {
  if (state.flags >= 2 * SHADERD_VK_LOGIC_OP)
    fail(ErrorCode::VersionMismatch, "state.flags {:#x} has bits unknown to this binder", state.flags);
  if (state.color_count > std::size(state.color_formats))
    fail(ErrorCode::InvalidRequest, "state.color_count is {}; the limit is 8", state.color_count);
  if (state.dynamic_state_count > std::size(state.dynamic_states))
    fail(ErrorCode::InvalidRequest, "state.dynamic_state_count is {}; the limit is 32",
         state.dynamic_state_count);
}

// A program that runs in groups does the input assembler's work.
std::vector<VkDynamicState> dynamic_states(const shaderd_vk_state& state, bool runs_in_groups) {
  std::vector<VkDynamicState> states{VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
                                     VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT};
  for (const VkDynamicState next : std::span(state.dynamic_states, state.dynamic_state_count)) {
    if (next == VK_DYNAMIC_STATE_VIEWPORT || next == VK_DYNAMIC_STATE_SCISSOR ||
        next == VK_DYNAMIC_STATE_VERTEX_INPUT_BINDING_STRIDE || next == VK_DYNAMIC_STATE_VERTEX_INPUT_EXT) {
      fail(ErrorCode::InvalidRequest, "state.dynamic_states has {}, which is the binder's to set",
           static_cast<int>(next));
    }
    const bool assembles = next == VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY ||
                           next == VK_DYNAMIC_STATE_PRIMITIVE_RESTART_ENABLE ||
                           next == VK_DYNAMIC_STATE_PATCH_CONTROL_POINTS_EXT;
    if (!(runs_in_groups && assembles) && std::ranges::find(states, next) == states.end())
      states.push_back(next);
  }
  return states;
}

}  // namespace

Recipe::Recipe(const Device& device, Variants variants, Description description,
               std::shared_ptr<const void> owner)
    : description_(std::move(description)), owner_(std::move(owner)) {
  for (const shaderd_variant* variant : variants) {
    if (const uint64_t lacking = variant->required_features & ~device.target.features) {
      fail(ErrorCode::UnsupportedTarget,
           "a variant needs the features {:#x}, which the device lacks; register shaders with its target",
           lacking);
    }
    add_modules(*variant);
  }
  if (!description_.state) {
    if (stages_ != VK_SHADER_STAGE_COMPUTE_BIT || runs_in_groups_)
      fail(ErrorCode::InvalidRequest, "only a compute shader can be dispatched");
    return;
  }
  check_draw(device, variants);
  for (const shaderd_variant* variant : variants) {
    if (!variant->mesh || variant->mesh->output == 0) continue;
    constexpr std::array kLists{VK_PRIMITIVE_TOPOLOGY_POINT_LIST, VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
                                VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    description_.state->topology = kLists[std::min<size_t>(variant->mesh->output, kLists.size()) - 1];
    // It also puts the guest's provoking vertex first.
    description_.state->flags &= ~uint32_t{SHADERD_VK_PRIMITIVE_RESTART | SHADERD_VK_LAST_VERTEX_PROVOKES};
  }
  if (const shaderd_vertex_interface* vertex = variants.front()->vertex) {
    patch_control_points_ = vertex->patch_control_points;
    for (const shaderd_vertex_attribute* attribute : std::span(vertex->attributes, vertex->attribute_count))
      locations_.push_back(attribute->location);
  }
  if (const shaderd_pixel_effects* pixel = variants.back()->pixel) color_mask_ = pixel->color_mask;
}

Recipe::Module Recipe::module_of(const shaderd_variant& variant, uint32_t index) {
  const shaderd_module module = index == 0
                                    ? shaderd_module{variant.host_stage, variant.spirv, variant.spirv_words}
                                    : *further_modules(variant)[index - 1];
  const bool sized = index == 0 && Features{variant.required_features}.has(Feature::SubgroupSizeControl);
  std::span code(module.spirv, module.spirv_words);
  if (!owner_) code = copies_.emplace_back(code.begin(), code.end());
  return {stage_bit(module.host_stage), code, sized ? variant.subgroup_size : 0};
}

void Recipe::add_modules(const shaderd_variant& variant) {
  runs_in_groups_ |= variant.mesh != nullptr;
  const std::span passes = passes_of(variant);
  for (const shaderd_draw_pass& pass : passes) passes_.push_back(module_of(variant, pass.module_index));
  for (uint32_t index = 0; index <= variant.further_module_count; ++index) {
    if (std::ranges::count(passes, index, &shaderd_draw_pass::module_index) != 0) continue;
    const VkShaderStageFlagBits stage = modules_.emplace_back(module_of(variant, index)).stage;
    if (stages_ & stage)
      fail(ErrorCode::InvalidRequest, "two results have a module for the stage {:#x}",
           static_cast<int>(stage));
    stages_ |= stage;
  }
}

void Recipe::check_draw(const Device& device, Variants variants) const {
  const shaderd_vk_state& state = *description_.state;
  check_state(state);
  const auto refuse = [](const char* why) { fail(ErrorCode::InvalidRequest, "{}", why); };
  if (stages_ & VK_SHADER_STAGE_COMPUTE_BIT) refuse("a compute shader cannot be drawn");
  if (!variants[0]->vertex && !variants[0]->mesh)
    refuse("a draw has to start with a vertex, geometry or hull program");
  if (runs_in_groups_) {
    const bool has_hull = !variants[0]->writes;
    if (!variants[0]->mesh || (has_hull && (variants.size() < 2 || !variants[1]->mesh)))
      refuse("a hull program needs geometry state exactly if its domain program runs in groups");
  } else if ((stages_ & kTessellation) !=
             (state.topology == VK_PRIMITIVE_TOPOLOGY_PATCH_LIST ? kTessellation : 0)) {
    refuse("patches and rectangles need both tessellation stages, and other topologies neither");
  } else if ((state.flags & SHADERD_VK_LAST_VERTEX_PROVOKES) && !device.last_vertex_provokes) {
    fail(ErrorCode::UnsupportedTarget, "the device lacks provokingVertexLast");
  }
  if (variants.back()->pixel && !shaderd_variants_link(variants[variants.size() - 2], variants.back()))
    refuse("the pixel shader reads a location that the stage before it does not write");
}

std::vector<Owned<VkPipeline>> Recipe::build(const Device& device, VkPipelineLayout layout,
                                             VkPipelineCache cache) const {
  std::vector<Owned<VkPipeline>> pipelines;
  for (const Module& pass : passes_) pipelines.push_back(build(device, {&pass, 1}, layout, cache));
  pipelines.push_back(build(device, modules_, layout, cache));
  return pipelines;
}

Owned<VkPipeline> Recipe::build(const Device& device, std::span<const Module> parts, VkPipelineLayout layout,
                                VkPipelineCache cache) const {
  std::vector<Owned<VkShaderModule>> modules;
  std::vector<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo> subgroups(
      parts.size(), {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO});
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  for (const Module& module : parts) {
    const VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = module.code.size_bytes(),
                                        .pCode = module.code.data()};
    VkPipelineShaderStageCreateInfo stage{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = module.stage,
        .module = *modules.emplace_back(SHADERD_CREATE(device, ShaderModule, info)),
        .pName = "main"};
    if (module.subgroup_size != 0) {
      subgroups[stages.size()].requiredSubgroupSize = module.subgroup_size;
      stage.pNext = &subgroups[stages.size()];
      stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    stages.push_back(stage);
  }

  VkPipeline pipeline = VK_NULL_HANDLE;
  if (parts[0].stage != VK_SHADER_STAGE_COMPUTE_BIT) {
    check(build_graphics(device, stages, layout, cache, pipeline), "vkCreateGraphicsPipelines");
  } else {
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .flags = device.options.pipeline_flags,
                                           .stage = stages[0],
                                           .layout = layout};
    check(device.vkCreateComputePipelines(device.handle, cache, 1, &info, device.options.host_allocator,
                                          &pipeline),
          "vkCreateComputePipelines");
  }
  if (!pipeline) fail(ErrorCode::Internal, "the driver gave no pipeline");
  return {device, pipeline, device.vkDestroyPipeline};
}

VkResult Recipe::build_graphics(const Device& device, Stages stages, VkPipelineLayout layout,
                                VkPipelineCache cache, VkPipeline& pipeline) const {
  const shaderd_vk_state& state = *description_.state;
  const auto has = [&](uint32_t flag) -> VkBool32 { return (state.flags & flag) != 0; };

  // Attribute n has binding n to itself.
  std::vector<VkVertexInputBindingDescription> bindings;
  std::vector<VkVertexInputAttributeDescription> attributes;
  for (uint32_t n = 0; n < locations_.size(); ++n) {
    const Description::Fetch& fetch = description_.fetches[n];
    bindings.push_back(
        {n, fetch.stride, fetch.per_instance ? VK_VERTEX_INPUT_RATE_INSTANCE : VK_VERTEX_INPUT_RATE_VERTEX});
    attributes.push_back({locations_[n], n, static_cast<VkFormat>(fetch.format)});
  }
  const VkPipelineVertexInputStateCreateInfo input{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      .vertexBindingDescriptionCount = static_cast<uint32_t>(bindings.size()),
      .pVertexBindingDescriptions = bindings.data(),
      .vertexAttributeDescriptionCount = static_cast<uint32_t>(attributes.size()),
      .pVertexAttributeDescriptions = attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = state.topology,
      .primitiveRestartEnable = has(SHADERD_VK_PRIMITIVE_RESTART)};
  const VkPipelineTessellationStateCreateInfo patches{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO,
      .patchControlPoints = patch_control_points_};
  const VkPipelineViewportStateCreateInfo viewports{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO};

  const VkPipelineRasterizationProvokingVertexStateCreateInfoEXT provoking{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT,
      .provokingVertexMode = VK_PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT};
  const VkPipelineRasterizationStateCreateInfo rasterisation{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .pNext = has(SHADERD_VK_LAST_VERTEX_PROVOKES) ? &provoking : nullptr,
      .depthClampEnable = has(SHADERD_VK_DEPTH_CLAMP),
      .rasterizerDiscardEnable = has(SHADERD_VK_RASTERIZER_DISCARD),
      .polygonMode = state.polygon_mode,
      .cullMode = state.cull_mode,
      .frontFace = state.front_face,
      .depthBiasEnable = has(SHADERD_VK_DEPTH_BIAS),
      .lineWidth = 1};
  const VkSampleMask sample_mask[]{~state.disabled_samples, ~0U};
  const VkPipelineMultisampleStateCreateInfo multisample{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = static_cast<VkSampleCountFlagBits>(std::max(state.samples, 1U)),
      .pSampleMask = sample_mask,
      .alphaToCoverageEnable = has(SHADERD_VK_ALPHA_TO_COVERAGE)};
  const VkPipelineDepthStencilStateCreateInfo depth_stencil{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = has(SHADERD_VK_DEPTH_TEST),
      .depthWriteEnable = has(SHADERD_VK_DEPTH_WRITE),
      .depthCompareOp = state.depth_compare_op,
      .depthBoundsTestEnable = has(SHADERD_VK_DEPTH_BOUNDS_TEST),
      .stencilTestEnable = has(SHADERD_VK_STENCIL_TEST),
      .front = state.front,
      .back = state.back,
      .maxDepthBounds = 1};

  // The channels that the pixel shader does not export are undefined, so they are not written.
  std::vector blends(state.blends, state.blends + state.color_count);
  for (uint32_t n = 0; n < blends.size(); ++n) blends[n].colorWriteMask &= color_mask_ >> 4 * n & 15;
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .logicOpEnable = has(SHADERD_VK_LOGIC_OP),
      .logicOp = state.logic_op,
      .attachmentCount = state.color_count,
      .pAttachments = blends.data()};
  const std::vector<VkDynamicState> states = dynamic_states(state, runs_in_groups_);
  const VkPipelineDynamicStateCreateInfo dynamic{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
      .dynamicStateCount = static_cast<uint32_t>(states.size()),
      .pDynamicStates = states.data()};
  const VkPipelineRenderingCreateInfo rendering{.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                .colorAttachmentCount = state.color_count,
                                                .pColorAttachmentFormats = state.color_formats,
                                                .depthAttachmentFormat = state.depth_format,
                                                .stencilAttachmentFormat = state.stencil_format};

  const shaderd_vk_binder_options& options = device.options;
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .pNext = &rendering,
                                          .flags = options.pipeline_flags,
                                          .stageCount = static_cast<uint32_t>(stages.size()),
                                          .pStages = stages.data(),
                                          .pVertexInputState = is_mesh() ? nullptr : &input,
                                          .pInputAssemblyState = is_mesh() ? nullptr : &assembly,
                                          .pTessellationState = stages_ & kTessellation ? &patches : nullptr,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &rasterisation,
                                          .pMultisampleState = &multisample,
                                          .pDepthStencilState = &depth_stencil,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = layout};
  if (options.create_graphics_pipeline)
    return options.create_graphics_pipeline(options.context, &state, cache, &info, &pipeline);
  return device.vkCreateGraphicsPipelines(device.handle, cache, 1, &info, options.host_allocator, &pipeline);
}

}  // namespace shaderd::binder
