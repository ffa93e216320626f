#include "binder/layout.h"

#include <algorithm>

namespace shaderd::binder {
namespace {

void add(std::vector<SetLayout::Entry>& set, const shaderd_binding& binding, uint32_t count,
         VkShaderStageFlags stages) {
  for (const SetLayout::Entry& other : set) {
    if (other.number != binding.number) continue;
    fail(ErrorCode::InvalidRequest, "two stages use binding {} of set {}; give each a layout of its own",
         binding.number, binding.set);
  }
  set.push_back({binding.number, type_of(binding), count, stages});
}

void add(std::vector<VkPushConstantRange>& ranges, const VkPushConstantRange& range) {
  for (const VkPushConstantRange& other : ranges) {
    const uint32_t first = std::max(range.offset, other.offset);
    if (first >= std::min(range.offset + range.size, other.offset + other.size)) continue;
    fail(ErrorCode::InvalidRequest, "two stages push constants to byte {}; give each a layout of its own",
         first);
  }
  ranges.push_back(range);
}

}  // namespace

VkShaderStageFlagBits stage_bit(uint32_t host_stage) {
  switch (host_stage) {
  case SHADERD_HOST_STAGE_COMPUTE: return VK_SHADER_STAGE_COMPUTE_BIT;
  case SHADERD_HOST_STAGE_VERTEX: return VK_SHADER_STAGE_VERTEX_BIT;
  case SHADERD_HOST_STAGE_TESSELLATION_CONTROL: return VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
  case SHADERD_HOST_STAGE_TESSELLATION_EVALUATION: return VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT;
  case SHADERD_HOST_STAGE_GEOMETRY: return VK_SHADER_STAGE_GEOMETRY_BIT;
  case SHADERD_HOST_STAGE_FRAGMENT: return VK_SHADER_STAGE_FRAGMENT_BIT;
  case SHADERD_HOST_STAGE_MESH: return VK_SHADER_STAGE_MESH_BIT_EXT;
  default: fail(ErrorCode::VersionMismatch, "host stage {} is unknown to this binder", host_stage);
  }
}

VkShaderStageFlags stages_of(const shaderd_variant& variant) {
  VkShaderStageFlags stages = stage_bit(variant.host_stage);
  for (const shaderd_module* module : further_modules(variant)) stages |= stage_bit(module->host_stage);
  return stages;
}

VkDescriptorType type_of(const shaderd_binding& binding) {
  switch (binding.kind) {
  case SHADERD_BINDING_SAMPLED_IMAGE: return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
  case SHADERD_BINDING_STORAGE_IMAGE: return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  case SHADERD_BINDING_SAMPLER: return VK_DESCRIPTOR_TYPE_SAMPLER;
  default:
    return binding.uniform_alignment != 0 ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                          : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }
}

SetLayout::SetLayout(const Device& device, std::span<const Entry> entries, size_t index) : index(index) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<VkDescriptorUpdateTemplateEntry> updates;
  for (const Entry& entry : entries) {
    bindings.push_back({entry.number, entry.type, entry.count, entry.stages});
    updates.push_back(
        {entry.number, 0, entry.count, entry.type, element_count * sizeof(Element), sizeof(Element)});
    sizes.push_back({entry.type, entry.count});
    element_count += entry.count;
  }
  const auto count = static_cast<uint32_t>(entries.size());
  const VkDescriptorSetLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = count,
                                               .pBindings = bindings.data()};
  handle = SHADERD_CREATE(device, DescriptorSetLayout, layout);
  if (entries.empty()) return;
  const VkDescriptorUpdateTemplateCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
      .descriptorUpdateEntryCount = count,
      .pDescriptorUpdateEntries = updates.data(),
      .descriptorSetLayout = *handle};
  update = SHADERD_CREATE(device, DescriptorUpdateTemplate, info);
}

Layout::Layout(const Device& device, SetLayouts& shared, Variants variants,
               std::span<const uint32_t> capacities) {
  std::vector<std::vector<SetLayout::Entry>> entries;
  auto capacity = capacities.begin();
  for (uint32_t n = 0; n < variants.size(); ++n) {
    const shaderd_variant& variant = *variants[n];
    const VkShaderStageFlags stages = stages_of(variant);
    for (uint32_t index = 0; index < variant.binding_count; ++index) {
      const shaderd_binding& binding = *variant.bindings[index];
      if (binding.set >= device.limits.maxBoundDescriptorSets)
        fail(ErrorCode::UnsupportedTarget, "the device has no descriptor set {}", binding.set);
      entries.resize(std::max(entries.size(), size_t{binding.set} + 1));
      sets.resize(entries.size());
      const uint32_t count = binding.table != 0 ? *capacity++ : binding.count;
      add(entries[binding.set], binding, count, stages);
      sets[binding.set].sources.push_back({n, index, count});
    }
    add(pushes, {stages, variant.push_offset, variant.push_words * 4});
    if (variant.push_words != 0 &&
        variant.push_offset + variant.push_words * 4 > device.limits.maxPushConstantsSize) {
      fail(ErrorCode::UnsupportedTarget, "the device has only {} bytes of push constants",
           device.limits.maxPushConstantsSize);
    }
  }

  std::vector<VkDescriptorSetLayout> handles;
  for (size_t set = 0; set < sets.size(); ++set) {
    sets[set].layout = &shared.try_emplace(entries[set], device, entries[set], shared.size()).first->second;
    handles.push_back(*sets[set].layout->handle);
  }
  // Two variants may both have passes, and Vulkan allows a stage only one range.
  VkPushConstantRange all{};
  for (const auto& [stages, offset, size] : pushes) {
    if (size != 0) all = {all.stageFlags | stages, 0, std::max(all.size, offset + size)};
  }
  for (VkPushConstantRange& range : pushes) range.stageFlags = all.stageFlags;
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = static_cast<uint32_t>(handles.size()),
                                        .pSetLayouts = handles.data(),
                                        .pushConstantRangeCount = all.size != 0 ? 1U : 0U,
                                        .pPushConstantRanges = &all};
  handle = SHADERD_CREATE(device, PipelineLayout, info);
}

}  // namespace shaderd::binder
