#pragma once

#include <fmt/core.h>

#include "common/variant.h"
#include "recompiler/spirv/module.h"

namespace shaderd::spirv {

inline std::string_view name_of(BindingKind kind) {
  switch (kind) {
  case BindingKind::Buffer: return "buffer";
  case BindingKind::SampledImage: return "texture";
  case BindingKind::StorageImage: return "image";
  case BindingKind::Sampler: return "sampler";
  case BindingKind::Data: return "data";
  case BindingKind::Gds: return "gds";
  case BindingKind::PageTable: return "page_table";
  case BindingKind::FaultBuffer: return "fault_buffer";
  case BindingKind::Workspace: return "workspace";
  case BindingKind::PatchMemory: return "patch_memory";
  case BindingKind::PassMemory: return "pass_memory";
  }
  return {};
}

// The variable of a binding, whose elements have the type `item`.
inline Id declare_binding(Module& module, const Binding& binding, spv::StorageClass storage, Id item) {
  Id type = item;
  if (binding.table != 0) {
    module.capability(spv::CapabilityRuntimeDescriptorArray);
    type = module.type(spv::OpTypeRuntimeArray, {item});
  } else if (binding.count != 1) {
    type = module.type(spv::OpTypeArray, {item, module.uint(binding.count)});
  }
  const Id variable = module.variable(storage, type);
  if (module.source_file() != 0)
    module.name(variable, fmt::format("{}_{}", name_of(binding.kind), binding.number));
  module.decorate(variable, spv::DecorationDescriptorSet, {binding.set});
  module.decorate(variable, spv::DecorationBinding, {binding.number});
  return variable;
}

}  // namespace shaderd::spirv
