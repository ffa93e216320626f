#include "recompiler/spirv/shared_memory.h"

#include <bit>

namespace shaderd::spirv {

uint32_t SharedMemory::lds_bytes() const {
  const VariantContext& context = e_.context();
  return 4 * (context.uses_shared_margin ? context.shared_margin() + VariantContext::kMarginDwords
                                         : ir::array_dwords(context.shared_bytes));
}

Id SharedMemory::lds(Id type, uint32_t item_bytes, Id index) {
  return pointer_into(lds_[std::countr_zero(item_bytes)], {type, item_bytes, lds_bytes(), 0, "lds"}, index);
}

Id SharedMemory::group_word(Id index) {
  const Array words{e_.module().uint_type(), 4, 4 * e_.context().group_words, lds_bytes(), "group_words"};
  return pointer_into(group_words_, words, index);
}

Id SharedMemory::pointer_into(Id& variable, const Array& array, Id index) {
  Module& module = e_.module();
  const auto storage =
      e_.context().is_private(ir::HostSpace::Shared) ? spv::StorageClassPrivate : spv::StorageClassWorkgroup;
  const Id pointer = module.pointer_type(storage, array.type);
  if (e_.context().has_shared_views) {
    if (variable == 0) variable = declare_block(array);
    return e_.op(spv::OpAccessChain, pointer, {variable, module.uint(0), index});
  }
  if (variable == 0) {
    const Id length = module.uint(array.bytes / array.item_bytes);
    variable = module.variable(storage, module.type(spv::OpTypeArray, {array.type, length}), array.name);
  }
  return e_.op(spv::OpAccessChain, pointer, {variable, index});
}

Id SharedMemory::declare_block(const Array& array) {
  Module& module = e_.module();
  module.extension("SPV_KHR_workgroup_memory_explicit_layout");
  module.capability(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
  if (array.item_bytes == 1) module.capability(spv::CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR);
  if (array.item_bytes == 2) module.capability(spv::CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
  const Id block =
      module.array_block(array.type, array.item_bytes, array.bytes / array.item_bytes, array.offset);
  const Id variable = module.variable(spv::StorageClassWorkgroup, block, array.name);
  module.decorate(variable, spv::DecorationAliased);
  return variable;
}

}  // namespace shaderd::spirv
