#pragma once

#include <compare>
#include <map>
#include <span>
#include <vector>

#include "binder/device.h"

namespace shaderd::binder {

// One for each of a pipeline's guest programs, in its order.
using Variants = std::span<const shaderd_variant* const>;

inline std::span<const shaderd_binding* const> bindings_of(const shaderd_variant& variant) {
  return {variant.bindings, variant.binding_count};
}

inline std::span<const shaderd_module* const> further_modules(const shaderd_variant& variant) {
  return {variant.further_modules, variant.further_module_count};
}

inline std::span<const shaderd_draw_pass> passes_of(const shaderd_variant& variant) {
  return variant.mesh ? std::span(variant.mesh->passes, variant.mesh->pass_count)
                      : std::span<const shaderd_draw_pass>();
}

VkShaderStageFlagBits stage_bit(uint32_t host_stage);
// Of all its modules.
VkShaderStageFlags stages_of(const shaderd_variant& variant);
VkDescriptorType type_of(const shaderd_binding& binding);

// A descriptor, as an update template reads it.
union Element {
  VkDescriptorBufferInfo buffer;
  VkDescriptorImageInfo image;
};

struct SetLayout {
  struct Entry {
    uint32_t number;
    VkDescriptorType type;
    uint32_t count;
    VkShaderStageFlags stages;

    auto operator<=>(const Entry&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  SetLayout(const Device& device, std::span<const Entry> entries, size_t index);

  size_t index;  // among the binder's
  uint32_t element_count = 0;
  std::vector<VkDescriptorPoolSize> sizes;
  Owned<VkDescriptorSetLayout> handle;
  // It takes the elements of each entry in turn. Null if there are none.
  Owned<VkDescriptorUpdateTemplate> update;
};

// Pipelines share equal layouts, and so the sets that recorders keep for them.
using SetLayouts = std::map<std::vector<SetLayout::Entry>, SetLayout>;

// The pipeline layout that some variants need between them. They must not share a binding or a push constant.
struct Layout {
  // Where an entry's elements come from.
  struct Source {
    uint32_t variant;
    uint32_t binding;
    uint32_t count;
  };
  struct Set {
    const SetLayout* layout;
    std::vector<Source> sources;
  };

  // `capacities` has the number of elements for each binding with a table, in order.
  Layout(const Device& device, SetLayouts& shared, Variants variants, std::span<const uint32_t> capacities);

  std::vector<Set> sets;
  std::vector<VkPushConstantRange> pushes;  // one for each variant, perhaps empty
  Owned<VkPipelineLayout> handle;
};

}  // namespace shaderd::binder
