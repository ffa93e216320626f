#include "recompiler/spirv/resource_emitter.h"

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "common/page_table.h"
#include "common/table_misses.h"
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

spv::StorageClass storage_of(const Binding& binding) {
  return binding.uniform_alignment != 0 ? spv::StorageClassUniform : spv::StorageClassStorageBuffer;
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
  case Op::ReadConstant: return e_.define(value, read({access, inst.args[0], inst.args[1], true}, inst.type));
  case Op::BindingLength: return e_.define(value, length({access, inst.args[0]}));
  case Op::ReadWord:
  case Op::ReadOwnWord:
    return e_.define(value, e_.when(lanes, e_.type_of(inst.type), [&] { return read(target, inst.type); }));
  case Op::ReadGuest: return read_guest(value);
  case Op::WriteWords: return e_.when(lanes, [&] { write(target, inst.args[3]); });
  case Op::UpdateWords:
    return e_.define(value, e_.when(lanes, e_.type_of(inst.type), [&] {
      return update(target, inst.type == ir::Type::Vector2, inst.args[3]);
    }));
  case Op::ReportFault: return e_.when(lanes, [&] { report_fault(inst); });
  default: refuse(ErrorCode::Internal, "the SPIR-V writer has no code for {}", info(inst.op).name);
  }
}

// Each invocation writes the margin's zeros, and so needs no barrier to read them.
void ResourceEmitter::enter() {
  for (uint32_t dword = 0; e_.context().uses_shared_margin && dword < 4; ++dword) {
    const Id index = e_.module().uint(e_.context().shared_margin() + dword);
    e_.statement(spv::OpStore, {shared_.lds(word_type(false), 4, index), e_.module().uint(0)});
  }
}

Id ResourceEmitter::data_word(ir::Value index) {
  Module& module = e_.module();
  const Id uint = module.uint_type();
  const ir::Inst& known = e_.function()[index];
  if (known.op == Op::Constant && known.imm < e_.context().variant.push_words)
    return e_.op(spv::OpCompositeExtract, uint, {push_constants(), 0, known.imm});
  const Id pointer = pointer_to({{.space = HostSpace::Data}, ir::kZero}, e_.use(index), Item::Dword);
  return e_.op(spv::OpLoad, uint, {pointer});
}

Id ResourceEmitter::plus(Id word, uint32_t constant) {
  return constant == 0 ? word : e_.op(spv::OpIAdd, word_type(false), {word, e_.module().uint(constant)});
}

Id ResourceEmitter::component_of(Id vector, uint32_t count, uint32_t index) {
  return count == 1 ? vector : e_.op(spv::OpCompositeExtract, word_type(false), {vector, index});
}

Id ResourceEmitter::index_of(const Target& target, uint32_t dword) {
  return plus(e_.use(target.index), dword);
}

Id ResourceEmitter::half_shift(Id index) {
  const Id odd = e_.op(spv::OpBitwiseAnd, word_type(false), {index, e_.module().uint(1)});
  return e_.op(spv::OpShiftLeftLogical, word_type(false), {odd, e_.module().uint(5)});
}

ResourceEmitter::Item ResourceEmitter::item_of(ir::HostAccess access, ir::Type type) {
  switch (access.unit) {
  case ir::Unit::Vector: return static_cast<Item>(components_of(type) - 1);
  case ir::Unit::Byte: return Item::Byte;
  case ir::Unit::Short: return Item::Short;
  default: return access.paired ? Item::Qword : Item::Dword;
  }
}

uint32_t ResourceEmitter::bytes_of(Item item) {
  constexpr std::array<uint32_t, kItems> kBytes{4, 8, 12, 16, 8, 1, 2};
  return kBytes[static_cast<size_t>(item)];
}

Id ResourceEmitter::read(const Target& target, ir::Type type) {
  const Item item = item_of(target.access, type);
  const Id index = index_of(target, 0);
  Id loaded = 0;
  if (target.access.space == HostSpace::Device) {
    loaded = load_from_device(target.access, {index, e_.use(target.element)}, item, bytes_of(item));
  } else {
    const std::array<Id, 2> operands{pointer_to(target, index, item), spv::MemoryAccessVolatileMask};
    loaded =
        e_.op_from(spv::OpLoad, type_of(item), std::span(operands).first(target.access.coherent ? 2 : 1));
  }
  if (item == Item::Qword)
    loaded = e_.op(spv::OpShiftRightLogical, type_of(item), {loaded, half_shift(index)});
  return item >= Item::Qword ? e_.op(spv::OpUConvert, word_type(false), {loaded}) : loaded;
}

void ResourceEmitter::store(const Target& target, Id index, Id value, Item item) {
  if (target.access.space == HostSpace::Device)
    return store_to_device(target.access, {index, e_.use(target.element)}, value, item);
  e_.statement(spv::OpStore, {pointer_to(target, index, item), value});
}

void ResourceEmitter::write(const Target& target, ir::Value data) {
  if (target.access.space == HostSpace::Guest) return write_guest(target, data);
  const ir::Type type = e_.function()[data].type;
  const Item item = item_of(target.access, type);
  const Id all = e_.use(data);
  if (target.access.unit != ir::Unit::Dword) {
    const Id value = item >= Item::Byte ? e_.op(spv::OpUConvert, type_of(item), {all}) : all;
    return store(target, index_of(target, 0), value, item);
  }
  const uint32_t count = components_of(type);
  for (uint32_t dword = 0; dword < count; ++dword) {
    const Id word = component_of(all, count, dword);
    const Id index = index_of(target, dword);
    if (target.access.paired) {
      Atomics(e_, {.op = AtomicOp::Swap}, word)
          .run_on_half(pointer_to(target, index, item), spv::ScopeWorkgroup, half_shift(index));
    } else {
      store(target, index, word, item);
    }
  }
}

void ResourceEmitter::report_fault(const ir::Inst& inst) {
  Vector<Id> words;
  for (const ir::Value vector : {inst.args[2], inst.args[3]}) {
    const uint32_t count = vector ? components_of(e_.function()[vector].type) : 0;
    for (uint32_t i = 0; i < count; ++i) words.push_back(component_of(e_.use(vector), count, i));
  }
  append_faults(words, e_.use(inst.args[1]));
}

void ResourceEmitter::append_faults(std::span<const Id> words, Id first_tag) {
  Module& module = e_.module();
  const Id uint = module.uint_type();
  const Target faults{{.space = HostSpace::Faults}, ir::kZero};
  const Id earlier = e_.op(
      spv::OpAtomicIAdd, uint,
      {pointer_to(faults, module.uint(page_table::kFaultCount), Item::Dword), module.uint(spv::ScopeDevice),
       module.uint(spv::MemorySemanticsMaskNone), module.uint(static_cast<uint32_t>(words.size()))});
  // The index stays far from wrapping, however many lanes fault.
  const Id capped = e_.glsl(GLSLstd450UMin, uint, {earlier, module.uint(1 << 28)});
  for (uint32_t n = 0; n < words.size(); ++n) {
    const Id index = plus(capped, page_table::kFirstFault / 2 + n);
    const auto write = [&] {
      const Id tag = plus(first_tag, n << table_miss::kWordBit);
      store(faults, index, e_.op(spv::OpCompositeConstruct, type_of(Item::Vector2), {words[n], tag}),
            Item::Vector2);
    };
    if (e_.context().use(Feature::RobustBufferAccess2)) {
      write();
    } else {
      const Id records = e_.op(spv::OpShiftRightLogical, uint, {length(faults), module.uint(1)});
      e_.when(e_.op(spv::OpULessThan, module.bool_type(), {index, records}), write);
    }
  }
}

Id ResourceEmitter::update(const Target& target, bool wide, ir::Value data) {
  const ir::HostAccess access = target.access;
  if (e_.context().is_private(access.space)) return update_private(target, wide, data);
  if (access.locked) return update_locked(target, data);
  Atomics atomics(e_, access.as_atomic(wide), data);
  const Id index = index_of(target, 0);
  const Id pointer = pointer_to(target, index, wide || access.paired ? Item::Qword : Item::Dword);
  if (access.paired && !wide) return atomics.run_on_half(pointer, spv::ScopeWorkgroup, half_shift(index));
  const Id old = atomics.run(pointer, scope_of(access.space));
  return wide ? e_.op(spv::OpBitcast, e_.type_of(ir::Type::Vector2), {old}) : old;
}

// No other lane sees this memory.
Id ResourceEmitter::update_private(const Target& target, bool wide, ir::Value data) {
  Atomics atomics(e_, target.access.as_atomic(wide), data);
  const Id uint = word_type(false);
  if (!wide) {
    const Id pointer = pointer_to(target, index_of(target, 0), Item::Dword);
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
    return pointer_to(target, e_.op(op, word_type(false), {index, e_.module().uint(bits)}), Item::Dword);
  };
  return {pointer(spv::OpBitwiseAnd, ~unit), pointer(spv::OpBitwiseOr, unit)};
}

// The holder does its work within the loop, since those that wait may be lanes of its own subgroup.
Id ResourceEmitter::under_lock(Id number, const std::function<Id()>& update) {
  Module& module = e_.module();
  const Id uint = word_type(false);
  const Id stripe = e_.op(spv::OpBitwiseAnd, uint, {number, module.uint(workspace::kLockCount - 1)});
  const Id lock = workspace_pointer(e_.op(spv::OpIAdd, uint, {stripe, module.uint(workspace::kLocks)}));
  const Id device = module.uint(spv::ScopeDevice);
  const auto ordered = [&](uint32_t order) {
    return module.uint(order | spv::MemorySemanticsUniformMemoryMask |
                       spv::MemorySemanticsWorkgroupMemoryMask | spv::MemorySemanticsImageMemoryMask);
  };
  Id old = 0;
  e_.repeat_until([&](Id /*trip*/) {
    const Id held = e_.op(spv::OpAtomicExchange, uint,
                          {lock, device, ordered(spv::MemorySemanticsAcquireMask), module.uint(1)});
    const Id taken = e_.op(spv::OpIEqual, module.bool_type(), {held, module.uint(0)});
    old = e_.when(taken, e_.type_of(ir::Type::Vector2), [&] {
      const Id before = update();
      e_.statement(spv::OpAtomicStore,
                   {lock, device, ordered(spv::MemorySemanticsReleaseMask), module.uint(0)});
      return before;
    });
    return taken;
  });
  return old;
}

Id ResourceEmitter::update_locked(const Target& target, ir::Value data) {
  Module& module = e_.module();
  Atomics atomics(e_, target.access.as_atomic(true), data);
  const Id uint = word_type(false);
  const Id pair = e_.type_of(ir::Type::Vector2);
  const std::array<Id, 2> halves = pointers_to_pair(target);
  // Overlapping buffers have other indices for one place.
  const bool one_lock = e_.context().overlaps.buffers && target.access.space != HostSpace::Shared;
  const Id shift = module.uint(target.access.space == HostSpace::Device ? 3 : 1);
  const Id number =
      one_lock ? module.uint(0) : e_.op(spv::OpShiftRightLogical, uint, {index_of(target, 0), shift});
  const Id scope = module.uint(scope_of(target.access.space));
  const Id relaxed = module.uint(spv::MemorySemanticsMaskNone);
  return under_lock(number, [&] {
    const Id low = e_.op(spv::OpAtomicLoad, uint, {halves[0], scope, relaxed});
    const Id before = e_.join_words(low, e_.op(spv::OpAtomicLoad, uint, {halves[1], scope, relaxed}));
    const Id after = e_.op(spv::OpBitcast, pair, {atomics.combine(before)});
    for (uint32_t half = 0; half < 2; ++half)
      e_.statement(spv::OpAtomicStore,
                   {halves[half], scope, relaxed, e_.op(spv::OpCompositeExtract, uint, {after, half})});
    return e_.op(spv::OpBitcast, pair, {before});
  });
}

Id ResourceEmitter::length(const Target& target) {
  const Id block = buffer_chain(target, Item::Dword, block_type(Item::Dword, false), {});
  return e_.op(spv::OpArrayLength, word_type(false), {block, 0});
}

Id ResourceEmitter::pointer_to(const Target& target, Id index, Item item) {
  Module& module = e_.module();
  const bool wide = item == Item::Qword;
  if (target.access.space == HostSpace::Device) {
    if (wide) index = e_.op(spv::OpBitwiseAnd, module.uint_type(), {index, module.uint(~7U)});
    return device_pointer({index, e_.use(target.element)}, target.access.binding, item);
  }
  const Id type = type_of(item);
  if (wide) index = e_.op(spv::OpShiftRightLogical, module.uint_type(), {index, module.uint(1)});
  if (target.access.space == HostSpace::Shared) return shared_.lds(type, bytes_of(item), index);
  if (target.access.space == HostSpace::Private)
    return e_.op(spv::OpAccessChain, module.pointer_type(spv::StorageClassPrivate, type), {scratch(), index});
  if (e_.context().variant.bindings[binding_of(target.access)].uniform_alignment == 0 ||
      item == Item::Vector4)
    return buffer_chain(target, item, type, {module.uint(0), index});
  // A uniform buffer holds only vectors.
  const Id vector = e_.op(spv::OpShiftRightLogical, type, {index, module.uint(2)});
  const Id component = e_.op(spv::OpBitwiseAnd, type, {index, module.uint(3)});
  return buffer_chain(target, Item::Vector4, type, {module.uint(0), vector, component});
}

Id ResourceEmitter::buffer_chain(const Target& target, Item item, Id pointee, Words rest) {
  Module& module = e_.module();
  const Binding& binding = e_.context().variant.bindings[binding_of(target.access)];
  Declared& declared = declare_buffer(target, item);
  if (target.access.coherent && !std::exchange(declared.coherent, true))
    module.decorate(declared.variable, spv::DecorationCoherent);

  std::array<Id, 4> operands{declared.variable};
  size_t count = 1;
  if (binding.count > 1) operands[count++] = e_.use(target.element);
  for (const Id index : rest) operands[count++] = index;
  if (count == 1) return declared.variable;
  const Id pointer = e_.op_from(spv::OpAccessChain, module.pointer_type(storage_of(binding), pointee),
                                {operands.data(), count});
  // Even a scalar key differs between the waves of a group.
  if (!e_.function().is_constant(target.element)) {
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
  case HostSpace::Data: return binding_of(BindingKind::Data);
  case HostSpace::Passes: return binding_of(BindingKind::PassMemory);
  default: return access.binding;
  }
}

ResourceEmitter::Declared& ResourceEmitter::declare_buffer(const Target& target, Item item) {
  const std::vector<Binding>& bindings = e_.context().variant.bindings;
  if (buffers_.empty()) {
    buffers_.resize(bindings.size() + 1);
    writes_guest_memory_ = std::any_of(bindings.begin(), bindings.end(),
                                       [](const Binding& b) { return is_guest_memory(b) && b.written; });
  }
  const uint32_t index = binding_of(target.access);
  // What earlier passes have left has variables of its own, which a driver may read as constants.
  const bool is_from_passes = target.access.space == HostSpace::Passes && target.is_constant;
  Declared& declared = buffers_[is_from_passes ? bindings.size() : index][static_cast<size_t>(item)];
  if (declared.variable != 0) return declared;

  Module& module = e_.module();
  const Binding& binding = bindings[index];
  const bool is_uniform = binding.uniform_alignment != 0;
  declared.variable = declare_binding(module, binding, storage_of(binding), block_type(item, is_uniform));
  // Nothing loads a fault. Were its buffer Coherent, NVIDIA would treat loads through tables so too.
  if (is_uniform || binding.kind == BindingKind::FaultBuffer) return declared;
  // Where V#s overlap, a store through one may change what another loads. Nothing checks a control shader's.
  const bool may_overlap =
      e_.context().overlaps.buffers || e_.context().stage == HostStage::TessellationControl;
  const bool is_only_read = binding.kind == BindingKind::PageTable || is_from_passes;
  const bool holds_constants = order_.holds_constants(index);
  const bool others_write =
      holds_constants ? e_.context().overlaps.constants : may_overlap && writes_guest_memory_;
  const bool changes = binding.kind == BindingKind::Buffer ? binding.written || others_write
                                                           : binding.written && !is_only_read;
  const bool misleads = e_.context().has(Quirk::LoadBeforeStore) && order_.reloads_a_buffer();
  module.decorate(declared.variable,
                  changes || misleads ? spv::DecorationAliased : spv::DecorationNonWritable);

  const bool shows_stores = target.access.space != HostSpace::Passes &&
                            ((binding.read && binding.written) || e_.context().overlaps.buffers);
  declared.coherent = changes && !holds_constants && shows_stores && order_.needs_coherence();
  if (declared.coherent) module.decorate(declared.variable, spv::DecorationCoherent);
  return declared;
}

Id ResourceEmitter::type_of(Item item) {
  Module& module = e_.module();
  if (item < Item::Qword) return module.vector_type(module.uint_type(), bytes_of(item) / 4);
  if (item == Item::Qword) return Atomics::wide_type(module);
  module.capability(item == Item::Byte ? spv::CapabilityStorageBuffer8BitAccess
                                       : spv::CapabilityStorageBuffer16BitAccess);
  return module.type(spv::OpTypeInt, {8 * bytes_of(item), 0});
}

Id ResourceEmitter::block_type(Item item, bool is_uniform) {
  Id& block = is_uniform ? uniform_block_type_ : block_types_[static_cast<size_t>(item)];
  if (block == 0)
    block = e_.module().array_block(type_of(item), bytes_of(item),
                                    is_uniform ? kUniformBufferBytes / kVectorBytes : 0, 0);
  return block;
}

Id ResourceEmitter::scratch() {
  if (scratch_ != 0) return scratch_;
  Module& module = e_.module();
  const Id length = module.uint(e_.context().private_dwords() * e_.context().lanes_per_invocation);
  return scratch_ = module.variable(spv::StorageClassPrivate,
                                    module.type(spv::OpTypeArray, {module.uint_type(), length}), "scratch");
}

Id ResourceEmitter::push_constants() {
  if (push_constants_ != 0) return push_constants_;
  Module& module = e_.module();
  const Variant& variant = e_.context().variant;
  const Id block = module.array_block(module.uint_type(), 4, variant.push_words, variant.push_offset);
  return push_constants_ =
             e_.load_at_entry(block, module.variable(spv::StorageClassPushConstant, block, "pushed_data"));
}

}  // namespace shaderd::spirv
