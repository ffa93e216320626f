#pragma once

#include "common/variant.h"
#include "recompiler/spirv/module.h"

namespace shaderd::spirv {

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
  module.decorate(variable, spv::DecorationDescriptorSet, {binding.set});
  module.decorate(variable, spv::DecorationBinding, {binding.number});
  return variable;
}

}  // namespace shaderd::spirv
