#include "vulkan/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "vulkan/stages.h"

namespace shaderd::vulkan {
namespace {

std::span<const shaderd_binding* const> bindings_of(const shaderd_variant& variant) {
  return {variant.bindings, variant.binding_count};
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

// A runtime array has the elements that this draw's table gives it.
shaderd_binding on_draw(shaderd_binding binding, const shaderd_result& result) {
  if (binding.table == 0) return binding;
  if (binding.table > result.table_count) throw Failure("a binding names a table that the result lacks");
  const shaderd_descriptor_range& range = result.tables[binding.table - 1];
  binding.first_descriptor = range.first;
  binding.count = range.count * std::max(binding.mip_views, 1U);
  return binding;
}

// Fills the elements of one draw's bindings.
class Writer {
 public:
  Writer(const shaderd_result& result, Resources& resources) : result_(result), resources_(resources) {}

  void write(VkDevice device, VkDescriptorSet set, const shaderd_binding& binding) const {
    std::vector<VkDescriptorBufferInfo> buffers;
    std::vector<VkDescriptorImageInfo> images;
    for (uint32_t element = 0; element < binding.count; ++element) {
      switch (binding.kind) {
      case SHADERD_BINDING_BUFFER: buffers.push_back(buffer(binding, descriptor(binding, element))); break;
      case SHADERD_BINDING_DATA:
        buffers.push_back(resources_.upload({result_.data, result_.data_words}));
        break;
      case SHADERD_BINDING_GDS: buffers.push_back(resources_.gds()); break;
      case SHADERD_BINDING_WORKSPACE: buffers.push_back(resources_.workspace()); break;
      case SHADERD_BINDING_PAGE_TABLE: buffers.push_back(resources_.page_table()); break;
      case SHADERD_BINDING_FAULT_BUFFER: buffers.push_back(resources_.fault_buffer()); break;
      case SHADERD_BINDING_PATCH_MEMORY: buffers.push_back(resources_.patch_memory()); break;
      case SHADERD_BINDING_SAMPLED_IMAGE:
      case SHADERD_BINDING_STORAGE_IMAGE: images.push_back(image(binding, element)); break;
      case SHADERD_BINDING_SAMPLER:
        images.push_back({resources_.sampler(binding, descriptor(binding, element))});
        break;
      default: throw Failure("binding kind " + std::to_string(binding.kind) + " is unknown");
      }
    }
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding.number,
                                     .descriptorCount = binding.count,
                                     .descriptorType = type_of(binding),
                                     .pImageInfo = images.data(),
                                     .pBufferInfo = buffers.data()};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }

 private:
  const shaderd_descriptor& descriptor(const shaderd_binding& binding, uint32_t element) const {
    const uint32_t index = binding.first_descriptor + element;
    if (index >= result_.descriptor_count)
      throw Failure("a binding names a descriptor that the result lacks");
    return *shaderd_result_descriptor(&result_, index);
  }

  VkDescriptorBufferInfo buffer(const shaderd_binding& binding, const shaderd_descriptor& guest) const {
    const uint32_t alignment =
        binding.uniform_alignment != 0 ? binding.uniform_alignment : result_.variant->buffer_alignment;
    if (guest.poison == SHADERD_POISON_NONE && guest.size != 0) {
      const uint64_t end = (guest.address + guest.size + 3) & ~uint64_t{3};
      const auto found =
          resources_.guest_buffer(guest.address - guest.address % alignment, guest.address, end);
      if (found.buffer) return found;
    }
    return resources_.dummy_buffer(alignment, binding.written || binding.atomic);
  }

  VkDescriptorImageInfo image(const shaderd_binding& binding, uint32_t element) const {
    const uint32_t views = std::max(binding.mip_views, 1U);
    const shaderd_descriptor& guest = descriptor(binding, element / views);
    VkImageView view = VK_NULL_HANDLE;
    if (guest.poison == SHADERD_POISON_NONE) view = resources_.image(binding, guest, element % views);
    return {.imageView = view ? view : resources_.dummy_image(binding),
            .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
  }

  const shaderd_result& result_;
  Resources& resources_;
};

void add(std::vector<VkDescriptorSetLayoutBinding>& set, const shaderd_binding& binding,
         VkShaderStageFlags stages) {
  for (const VkDescriptorSetLayoutBinding& other : set) {
    if (other.binding != binding.number) continue;
    throw Failure(fmt::format("two stages use binding {} of set {}; give each a layout of its own",
                              binding.number, binding.set));
  }
  set.push_back({binding.number, type_of(binding), binding.count, stages});
}

void add(std::vector<VkPushConstantRange>& ranges, const VkPushConstantRange& range) {
  for (const VkPushConstantRange& other : ranges) {
    const uint32_t first = std::max(range.offset, other.offset);
    if (first >= std::min(range.offset + range.size, other.offset + other.size)) continue;
    throw Failure(fmt::format("two stages push constants to byte {}; give each a layout of its own", first));
  }
  ranges.push_back(range);
}

}  // namespace

Layout::Layout(VkDevice device, Results results) : device_(device) {
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets;
  std::vector<VkPushConstantRange> pushes;
  for (const shaderd_result* result : results) {
    const shaderd_variant* variant = result->variant;
    const VkShaderStageFlags stages = stages_of(*variant);
    for (const shaderd_binding* declared : bindings_of(*variant)) {
      const shaderd_binding binding = on_draw(*declared, *result);
      sets.resize(std::max(sets.size(), size_t{binding.set} + 1));
      add(sets[binding.set], binding, stages);
      pool_sizes_.push_back({type_of(binding), binding.count});
    }
    if (variant->push_words != 0) add(pushes, {stages, variant->push_offset, variant->push_words * 4});
  }
  for (const auto& bindings : sets) {
    const VkDescriptorSetLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = static_cast<uint32_t>(bindings.size()),
                                               .pBindings = bindings.data()};
    set_layouts_.push_back(*owned_set_layouts_.emplace_back(device_, vkCreateDescriptorSetLayout, info,
                                                            "vkCreateDescriptorSetLayout"));
  }
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = static_cast<uint32_t>(set_layouts_.size()),
                                        .pSetLayouts = set_layouts_.data(),
                                        .pushConstantRangeCount = static_cast<uint32_t>(pushes.size()),
                                        .pPushConstantRanges = pushes.data()};
  layout_ = {device_, vkCreatePipelineLayout, info, "vkCreatePipelineLayout"};
}

DescriptorPool Layout::bind(VkCommandBuffer commands, VkPipelineBindPoint point, Results results,
                            Resources& resources) const {
  for (const shaderd_result* result : results) {
    const shaderd_variant& variant = *result->variant;
    if (variant.push_words > result->data_words)
      throw Failure("the result has less data than the variant pushes");
    if (variant.push_words == 0) continue;
    vkCmdPushConstants(commands, *layout_, stages_of(variant), variant.push_offset, variant.push_words * 4,
                       result->data);
  }
  if (set_layouts_.empty()) return {};

  const auto set_count = static_cast<uint32_t>(set_layouts_.size());
  DescriptorPool pool(device_, vkCreateDescriptorPool,
                      {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                       .maxSets = set_count,
                       .poolSizeCount = static_cast<uint32_t>(pool_sizes_.size()),
                       .pPoolSizes = pool_sizes_.data()},
                      "vkCreateDescriptorPool");
  const VkDescriptorSetAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = *pool,
                                               .descriptorSetCount = set_count,
                                               .pSetLayouts = set_layouts_.data()};
  std::vector<VkDescriptorSet> sets(set_count);
  check(vkAllocateDescriptorSets(device_, &allocation, sets.data()), "vkAllocateDescriptorSets");
  for (const shaderd_result* result : results) {
    const Writer writer(*result, resources);
    for (const shaderd_binding* binding : bindings_of(*result->variant))
      writer.write(device_, sets[binding->set], on_draw(*binding, *result));
  }
  vkCmdBindDescriptorSets(commands, point, *layout_, 0, set_count, sets.data(), 0, nullptr);
  return pool;
}

}  // namespace shaderd::vulkan
