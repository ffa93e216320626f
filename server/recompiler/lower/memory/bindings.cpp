#include "recompiler/lower/memory/bindings.h"

namespace shaderd {
namespace {

void use_for_atomics(VariantContext& context, BindingKind kind) {
  const uint32_t index = find_or_add_binding(context, kind);
  Binding& binding = context.variant.bindings[index];
  binding.read = binding.written = binding.atomic = true;
}

// Every kind that is no image or sampler is a storage buffer.
BindingKind descriptor_type_of(const Binding& binding) {
  return binding.kind > BindingKind::Sampler ? BindingKind::Buffer : binding.kind;
}

void fit_limit(VariantContext& context, BindingKind type, uint32_t limit, std::string_view name) {
  uint64_t least = 0;
  const auto views = [](const Binding& binding) { return std::max(binding.image.mip_views, 1U); };
  for (const Binding& binding : context.variant.bindings) {
    if (descriptor_type_of(binding) == type && binding.uniform_alignment == 0)
      least += binding.table != 0 ? 2 * views(binding) : binding.count;
  }
  if (least > limit)
    refuse(ErrorCode::UnsupportedTarget, "the shader needs {} descriptors, and {} is {}", least, name, limit);
  for (Binding& binding : context.variant.bindings) {
    if (descriptor_type_of(binding) == type && binding.table != 0)
      binding.count =
          std::min<uint32_t>(binding.count, ((limit - least) / views(binding) + 2) * views(binding));
  }
}

}  // namespace

uint32_t add_binding(VariantContext& context, Binding binding) {
  std::vector<Binding>& bindings = context.variant.bindings;
  const auto index = static_cast<uint32_t>(bindings.size());
  if (index > INT16_MAX) refuse(ErrorCode::LimitExceeded, "the shader needs more than 32,768 bindings");
  binding.set = context.host.layout.set;
  binding.number = context.host.layout.first_binding + index;
  bindings.push_back(binding);
  return index;
}

uint32_t find_or_add_binding(VariantContext& context, BindingKind kind) {
  const std::vector<Binding>& bindings = context.variant.bindings;
  const auto known =
      std::find_if(bindings.begin(), bindings.end(), [&](const Binding& b) { return b.kind == kind; });
  return known != bindings.end() ? static_cast<uint32_t>(known - bindings.begin())
                                 : add_binding(context, {.kind = kind});
}

void use_workspace(VariantContext& context) { use_for_atomics(context, BindingKind::Workspace); }
void use_fault_buffer(VariantContext& context) { use_for_atomics(context, BindingKind::FaultBuffer); }

void fit_descriptor_limits(VariantContext& context) {
  const Target& target = context.host.target;
  fit_limit(context, BindingKind::Buffer, target.max_stage_storage_buffers,
            "maxPerStageDescriptorStorageBuffers");
  fit_limit(context, BindingKind::SampledImage, target.max_stage_sampled_images,
            "maxPerStageDescriptorSampledImages");
  fit_limit(context, BindingKind::StorageImage, target.max_stage_storage_images,
            "maxPerStageDescriptorStorageImages");
  fit_limit(context, BindingKind::Sampler, target.max_stage_samplers, "maxPerStageDescriptorSamplers");
}

}  // namespace shaderd
