#include "recompiler/spirv/resource_emitter.h"

#include <algorithm>

#include "common/workspace.h"
#include "recompiler/spirv/atomics.h"
#include "recompiler/spirv/bindings.h"

namespace shaderd::spirv {
namespace {

using ir::HostSpace;
using ir::Op;

spv::Scope scope_of(HostSpace space) {
  return space == HostSpace::Shared ? spv::ScopeWorkgroup : spv::ScopeDevice;
}

uint32_t memory_operand(ir::HostAccess access, bool is_load) {
  return (access.coherent && is_load ? spv::MemoryAccessVolatileMask : spv::MemoryAccessMaskNone) |
         (access.space == HostSpace::Device ? spv::MemoryAccessAlignedMask : spv::MemoryAccessMaskNone);
}

bool is_guest_memory(const Binding& binding) {
  return binding.kind == BindingKind::Buffer || binding.kind == BindingKind::PageTable ||
         binding.kind == BindingKind::StorageImage;
}

}  // namespace

void ResourceEmitter::emit(ir::Value value, const ir::Inst& inst) {
  const auto access = ir::HostAccess::from(inst.imm);
  const ir::Value lanes = inst.args[0];
  const Target target{access, inst.args[1], inst.args[2]};
  switch (inst.op) {
  case Op::DataWord: return e_.define(value, data_word(inst.args[0]));
  case Op::ReadConstant: return e_.define(value, read({access, inst.args[0], inst.args[1]}));
  case Op::BindingLength: return e_.define(value, length({access, inst.args[0]}));
  case Op::ReadWord:
  case Op::ReadOwnWord:
    return e_.define(value, e_.when(lanes, word_type(false), [&] { return read(target); }));
  case Op::WriteWords: return e_.when(lanes, [&] { write(target, inst.args[3]); });
  case Op::UpdateWords:
    return e_.define(value, e_.when(lanes, e_.type_of(inst.type), [&] {
      return update(target, inst.type == ir::Type::Vector2, inst.args[3]);
    }));
  default: refuse(ErrorCode::Internal, "the SPIR-V writer has no code for {}", info(inst.op).name);
  }
}

Id ResourceEmitter::data_word(ir::Value index) {
  Module& module = e_.module();
  const Id uint = module.uint_type();
  const ir::Inst& known = e_.function()[index];
  if (known.op == Op::Constant && known.imm < e_.context().variant.push_words)
    return e_.op(spv::OpCompositeExtract, uint, {push_constants(), 0, known.imm});
  const Id pointer = buffer_chain(binding_of(BindingKind::Data), ir::kZero, false, false, uint,
                                  {module.uint(0), e_.use(index)});
  return e_.op(spv::OpLoad, uint, {pointer});
}

Id ResourceEmitter::index_of(const Target& target, uint32_t dword) {
  const Id first = e_.use(target.index);
  return dword == 0 ? first : e_.op(spv::OpIAdd, word_type(false), {first, e_.module().uint(dword)});
}

Id ResourceEmitter::half_shift(Id index) {
  const Id odd = e_.op(spv::OpBitwiseAnd, word_type(false), {index, e_.module().uint(1)});
  return e_.op(spv::OpShiftLeftLogical, word_type(false), {odd, e_.module().uint(5)});
}

Id ResourceEmitter::read(const Target& target) {
  const bool paired = target.access.paired;
  const Id index = index_of(target, 0);
  const Id pointer = pointer_to(target, index, paired);
  const uint32_t mask = memory_operand(target.access, true);
  const std::array operands{pointer, mask, 4U};
  const size_t count = mask == 0 ? 1 : (mask & spv::MemoryAccessAlignedMask) == 0 ? 2 : 3;
  const Id loaded = e_.op_from(spv::OpLoad, word_type(paired), {operands.data(), count});
  if (!paired) return loaded;
  return e_.op(spv::OpUConvert, word_type(false),
               {e_.op(spv::OpShiftRightLogical, word_type(true), {loaded, half_shift(index)})});
}

void ResourceEmitter::write(const Target& target, ir::Value data) {
  const uint32_t count = components_of(e_.function()[data].type);
  const Id all = e_.use(data);
  for (uint32_t dword = 0; dword < count; ++dword) {
    const Id word = count == 1 ? all : e_.op(spv::OpCompositeExtract, word_type(false), {all, dword});
    const Id index = index_of(target, dword);
    const Id pointer = pointer_to(target, index, target.access.paired);
    if (target.access.paired) {
      Atomics(e_, {.op = AtomicOp::Swap}, word).run_on_half(pointer, spv::ScopeWorkgroup, half_shift(index));
    } else if (const uint32_t mask = memory_operand(target.access, false); mask != 0) {
      e_.statement(spv::OpStore, {pointer, word, mask, 4});
    } else {
      e_.statement(spv::OpStore, {pointer, word});
    }
  }
}

Id ResourceEmitter::update(const Target& target, bool wide, ir::Value data) {
  const ir::HostAccess access = target.access;
  if (e_.context().is_private(access.space)) return update_private(target, wide, data);
  if (access.locked) return update_locked(target, data);
  Atomics atomics(e_, access.as_atomic(wide), data);
  const Id index = index_of(target, 0);
  const Id pointer = pointer_to(target, index, wide || access.paired);
  if (access.paired && !wide) return atomics.run_on_half(pointer, spv::ScopeWorkgroup, half_shift(index));
  const Id old = atomics.run(pointer, scope_of(access.space));
  return wide ? e_.op(spv::OpBitcast, e_.type_of(ir::Type::Vector2), {old}) : old;
}

// No other lane sees this memory.
Id ResourceEmitter::update_private(const Target& target, bool wide, ir::Value data) {
  Atomics atomics(e_, target.access.as_atomic(wide), data);
  const Id uint = word_type(false);
  if (!wide) {
    const Id pointer = pointer_to(target, index_of(target, 0), false);
    const Id old = e_.op(spv::OpLoad, uint, {pointer});
    e_.statement(spv::OpStore, {pointer, atomics.combine(old)});
    return old;
  }
  const auto [low, high] = pointers_to_pair(target);
  const Id pair = e_.type_of(ir::Type::Vector2);
  const Id old_low = e_.op(spv::OpLoad, uint, {low});
  const Id old = e_.join_words(old_low, e_.op(spv::OpLoad, uint, {high}));
  const Id changed = e_.op(spv::OpBitcast, pair, {atomics.combine(old)});
  e_.statement(spv::OpStore, {low, e_.op(spv::OpCompositeExtract, uint, {changed, 0})});
  e_.statement(spv::OpStore, {high, e_.op(spv::OpCompositeExtract, uint, {changed, 1})});
  return e_.op(spv::OpBitcast, pair, {old});
}

std::array<Id, 2> ResourceEmitter::pointers_to_pair(const Target& target) {
  const uint32_t unit = target.access.space == HostSpace::Device ? 4 : 1;
  const Id index = index_of(target, 0);
  const auto pointer = [&](spv::Op op, uint32_t bits) {
    return pointer_to(target, e_.op(op, word_type(false), {index, e_.module().uint(bits)}), false);
  };
  return {pointer(spv::OpBitwiseAnd, ~unit), pointer(spv::OpBitwiseOr, unit)};
}

// The holder does its work within the loop, since those that wait may be lanes of its own subgroup.
Id ResourceEmitter::update_locked(const Target& target, ir::Value data) {
  Module& module = e_.module();
  Atomics atomics(e_, target.access.as_atomic(true), data);
  const Id uint = word_type(false);
  const Id pair = e_.type_of(ir::Type::Vector2);
  const std::array<Id, 2> halves = pointers_to_pair(target);
  // Overlapping buffers have other indices for one place.
  const bool one_lock = e_.context().buffers_overlap && target.access.space != HostSpace::Shared;
  const uint32_t stripe_bits = one_lock ? 0 : std::countr_zero(workspace::kLockCount);
  const Id stripe = e_.op(spv::OpBitFieldUExtract, uint,
                          {index_of(target, 0), module.uint(target.access.space == HostSpace::Device ? 3 : 1),
                           module.uint(stripe_bits)});
  const Id lock = workspace_pointer(e_.op(spv::OpIAdd, uint, {stripe, module.uint(workspace::kLocks)}));
  const Id device = module.uint(spv::ScopeDevice);
  const Id scope = module.uint(scope_of(target.access.space));
  const Id relaxed = module.uint(spv::MemorySemanticsMaskNone);
  const auto ordered = [&](uint32_t order) {
    return module.uint(order | spv::MemorySemanticsUniformMemoryMask |
                       spv::MemorySemanticsWorkgroupMemoryMask);
  };
  Id old = 0;
  e_.repeat_until([&](Id /*trip*/) {
    const Id held = e_.op(spv::OpAtomicExchange, uint,
                          {lock, device, ordered(spv::MemorySemanticsAcquireMask), module.uint(1)});
    const Id taken = e_.op(spv::OpIEqual, module.bool_type(), {held, module.uint(0)});
    old = e_.when(taken, pair, [&] {
      const Id low = e_.op(spv::OpAtomicLoad, uint, {halves[0], scope, relaxed});
      const Id before = e_.join_words(low, e_.op(spv::OpAtomicLoad, uint, {halves[1], scope, relaxed}));
      const Id after = e_.op(spv::OpBitcast, pair, {atomics.combine(before)});
      for (uint32_t half = 0; half < 2; ++half)
        e_.statement(spv::OpAtomicStore,
                     {halves[half], scope, relaxed, e_.op(spv::OpCompositeExtract, uint, {after, half})});
      e_.statement(spv::OpAtomicStore,
                   {lock, device, ordered(spv::MemorySemanticsReleaseMask), module.uint(0)});
      return e_.op(spv::OpBitcast, pair, {before});
    });
    return taken;
  });
  return old;
}

Id ResourceEmitter::length(const Target& target) {
  const Id block =
      buffer_chain(binding_of(target.access), target.element, false, false, block_type(false), {});
  return e_.op(spv::OpArrayLength, word_type(false), {block, 0});
}

Id ResourceEmitter::pointer_to(const Target& target, Id index, bool wide) {
  Module& module = e_.module();
  if (target.access.space == HostSpace::Device) return device_pointer(target, index, wide);
  const Id item = word_type(wide);
  if (wide) index = e_.op(spv::OpShiftRightLogical, module.uint_type(), {index, module.uint(1)});
  const auto in_array = [&](Id& variable, spv::StorageClass storage, uint32_t count) {
    return e_.op(spv::OpAccessChain, module.pointer_type(storage, item),
                 {array_variable(variable, storage, item, count), index});
  };
  const VariantContext& context = e_.context();
  switch (target.access.space) {
  case HostSpace::Shared:
    return in_array(
        shared_,
        context.is_private(HostSpace::Shared) ? spv::StorageClassPrivate : spv::StorageClassWorkgroup,
        ir::array_dwords(context.shared_bytes) / (wide ? 2 : 1));
  case HostSpace::Private:
    return in_array(private_, spv::StorageClassPrivate,
                    context.private_dwords() * context.lanes_per_invocation);
  default:
    return buffer_chain(binding_of(target.access), target.element, target.access.coherent, wide, item,
                        {module.uint(0), index});
  }
}

Id ResourceEmitter::device_pointer(const Target& target, Id low, bool wide) {
  Module& module = e_.module();
  module.capability(spv::CapabilityPhysicalStorageBufferAddresses);
  if (wide) low = e_.op(spv::OpBitwiseAnd, module.uint_type(), {low, module.uint(~7U)});
  const Id high = e_.use(target.element);
  const Id type = module.pointer_type(spv::StorageClassPhysicalStorageBuffer, word_type(wide));
  if (e_.context().use(Feature::Int64)) return e_.op(spv::OpConvertUToPtr, type, {e_.join_words(low, high)});
  return e_.op(spv::OpBitcast, type,
               {e_.op(spv::OpCompositeConstruct, e_.type_of(ir::Type::Vector2), {low, high})});
}

Id ResourceEmitter::buffer_chain(uint32_t binding, ir::Value element, bool coherent, bool wide, Id pointee,
                                 Words rest) {
  Module& module = e_.module();
  Declared& declared = declare_buffer(binding, wide);
  if (coherent && !std::exchange(declared.coherent, true))
    module.decorate(declared.variable, spv::DecorationCoherent);

  std::array<Id, 4> operands{declared.variable};
  size_t count = 1;
  if (e_.context().variant.bindings[binding].count > 1) operands[count++] = e_.use(element);
  for (const Id index : rest) operands[count++] = index;
  if (count == 1) return declared.variable;
  const Id pointer =
      e_.op_from(spv::OpAccessChain, module.pointer_type(spv::StorageClassStorageBuffer, pointee),
                 {operands.data(), count});
  // Even a scalar key differs between the waves of a group.
  if (!e_.function().is_constant(element)) {
    module.capability(spv::CapabilityShaderNonUniform);
    module.capability(spv::CapabilityStorageBufferArrayDynamicIndexing);
    module.capability(spv::CapabilityStorageBufferArrayNonUniformIndexing);
    module.decorate(pointer, spv::DecorationNonUniform);
  }
  return pointer;
}

uint32_t ResourceEmitter::binding_of(BindingKind kind) const {
  const std::vector<Binding>& bindings = e_.context().variant.bindings;
  const auto found =
      std::find_if(bindings.begin(), bindings.end(), [&](const Binding& b) { return b.kind == kind; });
  if (found == bindings.end()) refuse(ErrorCode::Internal, "the variant lacks a binding that its code uses");
  return static_cast<uint32_t>(found - bindings.begin());
}

uint32_t ResourceEmitter::binding_of(ir::HostAccess access) const {
  switch (access.space) {
  case HostSpace::Gds: return binding_of(BindingKind::Gds);
  case HostSpace::PageTable: return binding_of(BindingKind::PageTable);
  case HostSpace::Faults: return binding_of(BindingKind::FaultBuffer);
  case HostSpace::Workspace: return binding_of(BindingKind::Workspace);
  default: return access.binding;
  }
}

ResourceEmitter::Declared& ResourceEmitter::declare_buffer(uint32_t index, bool wide) {
  const std::vector<Binding>& bindings = e_.context().variant.bindings;
  if (buffers_.empty()) {
    buffers_.resize(bindings.size());
    writes_guest_memory_ = std::any_of(bindings.begin(), bindings.end(),
                                       [](const Binding& b) { return is_guest_memory(b) && b.written; });
  }
  Declared& declared = buffers_[index][wide ? 1 : 0];
  if (declared.variable != 0) return declared;

  Module& module = e_.module();
  const Binding& binding = bindings[index];
  declared.variable = declare_binding(module, binding, spv::StorageClassStorageBuffer, block_type(wide));
  // Any two V#s may overlap, so a store through one may change what another loads.
  const bool changes = binding.kind == BindingKind::Buffer
                           ? writes_guest_memory_ && !order_.holds_constants(index)
                           : binding.written && binding.kind != BindingKind::PageTable;
  module.decorate(declared.variable, changes ? spv::DecorationAliased : spv::DecorationNonWritable);

  const bool shows_stores = (binding.read && binding.written) || e_.context().buffers_overlap;
  declared.coherent = changes && shows_stores && order_.needs_coherence();
  if (declared.coherent) module.decorate(declared.variable, spv::DecorationCoherent);
  return declared;
}

Id ResourceEmitter::word_type(bool wide) {
  return wide ? Atomics::wide_type(e_.module()) : e_.module().uint_type();
}

Id ResourceEmitter::block_type(bool wide) {
  Module& module = e_.module();
  Id& block = block_types_[wide ? 1 : 0];
  if (block != 0) return block;
  const Id array = module.distinct_type(spv::OpTypeRuntimeArray, {word_type(wide)});
  module.decorate(array, spv::DecorationArrayStride, {wide ? 8U : 4U});
  block = module.distinct_type(spv::OpTypeStruct, {array});
  module.decorate(block, spv::DecorationBlock);
  module.decorate_member(block, 0, spv::DecorationOffset, {0});
  return block;
}

Id ResourceEmitter::array_variable(Id& variable, spv::StorageClass storage, Id item, uint32_t count) {
  Module& module = e_.module();
  if (variable == 0)
    variable = module.variable(storage, module.type(spv::OpTypeArray, {item, module.uint(count)}));
  return variable;
}

Id ResourceEmitter::push_constants() {
  if (push_constants_ != 0) return push_constants_;
  Module& module = e_.module();
  const Variant& variant = e_.context().variant;
  const Id array =
      module.distinct_type(spv::OpTypeArray, {module.uint_type(), module.uint(variant.push_words)});
  module.decorate(array, spv::DecorationArrayStride, {4});
  const Id block = module.distinct_type(spv::OpTypeStruct, {array});
  module.decorate(block, spv::DecorationBlock);
  module.decorate_member(block, 0, spv::DecorationOffset, {variant.push_offset});
  return push_constants_ = e_.load_at_entry(block, module.variable(spv::StorageClassPushConstant, block));
}

}  // namespace shaderd::spirv
