// Loads and stores by a device address, or by a guest's.

#include <algorithm>
#include <bit>

#include "common/guest_memory.h"
#include "recompiler/lower/memory/pointers.h"
#include "recompiler/spirv/resource_emitter.h"

namespace shaderd::spirv {
namespace {

constexpr uint32_t kMostDwordsInRun = 32;

bool keeps_its_place(const ir::Inst& inst) {
  const bool is_load = inst.op == ir::Op::ReadGuest || inst.op == ir::Op::ReadWord;
  return inst.is(ir::kEffect) || (is_load && ir::HostAccess::from(inst.imm).coherent);
}

}  // namespace

// Loads that lie close together behind one pointer, with no effect between them. They share one test of the
// room that it has, and one loop for where that fails, which is most of what a driver has to compile.
struct ResourceEmitter::Run {
  Run(const Emitter& emitter, ir::Value first) : start(first_dword(emitter.function()[first])) {
    const ir::Function& function = emitter.function();
    const ir::Inst& leader = function[first];
    add(first, leader);
    int steps = keeps_its_place(leader) ? 0 : budget::kValuesAmongLoads;
    for (const ir::Value value : ir::Function::List(function, leader.next)) {
      const ir::Inst& inst = function[value];
      if (--steps < 0 || keeps_its_place(inst)) break;
      const bool is_alike =
          inst.op == leader.op && std::equal(inst.args.begin(), inst.args.end() - 1, leader.args.begin());
      if (is_alike && !emitter.is_defined(value)) add(value, inst);
    }
  }

  static uint32_t first_dword(const ir::Inst& load) { return ir::HostAccess::from(load.imm).binding / 4; }
  bool may_wrap() const { return wrapping_part && wrapping_part != ir::kZero; }
  uint32_t dwords() const { return std::bit_width(wanted); }

  Vector<ir::Value> loads;
  uint32_t start;           // in dwords from the pointer
  uint32_t wanted = 0;      // a bit for each dword from there
  Vector<Id> variables;     // of four dwords each
  ir::Value wrapping_part;  // none while only the pointer's own dword is wanted

 private:
  void add(ir::Value value, const ir::Inst& load) {
    const uint32_t first = first_dword(load);
    const uint32_t count = components_of(load.type);
    const uint32_t lowest = std::min(start, first);
    if (std::max(start + dwords(), first + count) - lowest > kMostDwordsInRun) return;
    if (first + count > 1) {
      if (wrapping_part && wrapping_part != load.args[3]) return;
      wrapping_part = load.args[3];
    }
    wanted = wanted << (start - lowest) | ((1U << count) - 1) << (first - lowest);
    start = lowest;
    loads.push_back(value);
  }
};

Id ResourceEmitter::device_pointer(Address start, uint32_t offset, Item item) {
  auto [low, high] = start;
  Module& module = e_.module();
  module.capability(spv::CapabilityPhysicalStorageBufferAddresses);
  const Id type = module.pointer_type(spv::StorageClassPhysicalStorageBuffer, type_of(item));
  if (e_.context().use(Feature::Int64)) {
    Id address = e_.join_words(low, high);
    if (offset != 0)
      address = e_.op(spv::OpIAdd, word_type(true),
                      {address, module.constant(spv::OpConstant, word_type(true), {offset, 0})});
    return e_.op(spv::OpConvertUToPtr, type, {address});
  }
  if (offset != 0) {
    const Id uint = module.uint_type();
    const Id sum =
        e_.op(spv::OpIAddCarry, module.type(spv::OpTypeStruct, {uint, uint}), {low, module.uint(offset)});
    low = e_.op(spv::OpCompositeExtract, uint, {sum, 0});
    high = e_.op(spv::OpIAdd, uint, {high, e_.op(spv::OpCompositeExtract, uint, {sum, 1})});
  }
  return e_.op(spv::OpBitcast, type,
               {e_.op(spv::OpCompositeConstruct, e_.type_of(ir::Type::Vector2), {low, high})});
}

// A guest's pointer promises only whole dwords, and a driver that knows no more moves them one at a time. A
// Radeon needs no alignment.
void ResourceEmitter::at_best_alignment(Id address, uint32_t offset, uint32_t bytes, auto access) {
  if (bytes <= 4 || e_.context().has(Feature::RadeonInstructions)) return access(std::min(bytes, 4U));
  Module& module = e_.module();
  const uint32_t best = std::bit_ceil(bytes);
  const Id rest =
      e_.op(spv::OpBitwiseAnd, module.uint_type(), {plus(address, offset % best), module.uint(best - 1)});
  e_.choose(
      e_.op(spv::OpIEqual, module.bool_type(), {rest, module.uint(0)}), [&] { access(best); },
      [&] { access(4); });
}

// Adds a zero that a driver cannot tell from a value of each invocation's own. The address is a dword's.
Id ResourceEmitter::as_divergent(Id address) {
  const Id uint = word_type(false);
  const Id low_bits = e_.op(spv::OpBitwiseAnd, uint, {address, e_.module().uint(3)});
  const Id own = interface_.load(has_workgroups(e_.context().stage) ? spv::BuiltInLocalInvocationIndex
                                                                    : spv::BuiltInSubgroupLocalInvocationId);
  return e_.op(spv::OpIAdd, uint, {address, e_.op(spv::OpIMul, uint, {low_bits, own})});
}

Id ResourceEmitter::load_from_device(ir::HostAccess access, Address address, Item item, uint32_t alignment) {
  if (e_.context().has(Quirk::UntakenUniformLoad)) address.low = as_divergent(address.low);
  const uint32_t mask =
      spv::MemoryAccessAlignedMask | (access.coherent ? uint32_t{spv::MemoryAccessVolatileMask} : 0);
  return e_.op(spv::OpLoad, type_of(item), {device_pointer(address, access.binding, item), mask, alignment});
}

void ResourceEmitter::store_to_device(ir::HostAccess access, Address address, Id value, Item item) {
  const Id pointer = device_pointer(address, access.binding, item);
  at_best_alignment(address.low, access.binding, bytes_of(item), [&](uint32_t alignment) {
    e_.statement(spv::OpStore, {pointer, value, spv::MemoryAccessAlignedMask, alignment});
  });
}

ResourceEmitter::Reached ResourceEmitter::reach(Id is_wanted, Address guest, Id offset) {
  const Id device =
      e_.op(spv::OpFunctionCall, e_.type_of(ir::Type::Vector3),
            {callees_.id_of(kReachDword, e_.module()), is_wanted, guest.low, guest.high, offset});
  return {address_in(device), component_of(device, 3, 2)};
}

ResourceEmitter::Address ResourceEmitter::address_in(Id vector) {
  return {component_of(vector, 2, 0), component_of(vector, 2, 1)};
}

// Few accesses ever come here, and a loop keeps the code for them short.
void ResourceEmitter::for_each_dword_backwards(uint32_t count, auto visit) {
  Module& module = e_.module();
  const Id last = module.uint(count - 1);
  if (count == 1) return visit(last);
  const auto trip = [&](Id number) {
    visit(e_.op(spv::OpISub, module.uint_type(), {last, number}));
    return e_.op(spv::OpIEqual, module.bool_type(), {number, last});
  };
  e_.repeat_until(trip, spv::LoopControlDontUnrollMask);
}

Id ResourceEmitter::offset_of_dword(uint32_t first_byte, Id number) {
  return plus(e_.op(spv::OpShiftLeftLogical, word_type(false), {number, e_.module().uint(2)}), first_byte);
}

void ResourceEmitter::write_guest(const Target& target, ir::Value data) {
  const uint32_t count = components_of(e_.function()[data].type);
  const Id all = e_.use(data);
  const Address guest{e_.use(target.index), e_.use(target.element)};
  for_each_dword_backwards(count, [&](Id number) {
    const Reached device = reach(e_.use(ir::kTrue), guest, offset_of_dword(target.access.binding, number));
    const Id word = count == 1 ? all : e_.op(spv::OpVectorExtractDynamic, word_type(false), {all, number});
    e_.when(e_.op(spv::OpINotEqual, e_.module().bool_type(), {device.is_mapped, e_.module().uint(0)}),
            [&] { store_to_device({}, device.address, word, Item::Dword); });
  });
}

void ResourceEmitter::load_run_at_once(const Run& run, ir::HostAccess access, Address device) {
  const Id zero = e_.module().uint(0);
  at_best_alignment(device.low, 4 * run.start, 4 * std::min(run.dwords(), 4U), [&](uint32_t alignment) {
    for (uint32_t n = 0; n < run.variables.size(); ++n) {
      const uint32_t count = std::bit_width(run.wanted >> 4 * n & 15);
      if (count == 0) continue;
      access.binding = static_cast<uint16_t>(4 * (run.start + 4 * n));
      const std::array parts{load_from_device(access, device, static_cast<Item>(count - 1), alignment), zero,
                             zero, zero};
      const Id vector = count == 4 ? parts[0]
                                   : e_.op_from(spv::OpCompositeConstruct, type_of(Item::Vector4),
                                                std::span(parts).first(5 - count));
      e_.statement(spv::OpStore, {run.variables[n], vector});
    }
  });
}

Id ResourceEmitter::wraps(const Run& run, Id offset) {
  const Id sum = e_.op(spv::OpIAdd, word_type(false), {e_.use(run.wrapping_part), offset});
  return e_.op(spv::OpULessThan, e_.module().bool_type(), {sum, offset});
}

// Each dword pushes the others up by one, since an index that varied would keep them out of registers.
void ResourceEmitter::load_run_by_dwords(const Run& run, ir::HostAccess access, Address guest) {
  Module& module = e_.module();
  // A pointer with no room for its own dword is unmapped.
  if (run.start + run.dwords() == 1)
    return append_faults({&guest.low, 1}, e_.op(spv::OpBitwiseAnd, module.uint_type(),
                                                {guest.high, module.uint(kAddressMask >> 32)}));
  const Id vector4 = type_of(Item::Vector4);
  access.binding = 0;
  for_each_dword_backwards(run.dwords(), [&](Id number) {
    Id is_wanted = e_.use(ir::kTrue);
    if (!std::has_single_bit(uint64_t{run.wanted} + 1)) {
      const Id bit = e_.op(spv::OpBitFieldUExtract, module.uint_type(),
                           {module.uint(run.wanted), number, module.uint(1)});
      is_wanted = e_.op(spv::OpINotEqual, module.bool_type(), {bit, module.uint(0)});
    }
    const Id offset = offset_of_dword(4 * run.start, number);
    Address base = guest;
    if (run.may_wrap()) {
      const Id lost =
          e_.op(spv::OpSelect, module.uint_type(), {wraps(run, offset), module.uint(1), module.uint(0)});
      base.high = e_.op(spv::OpISub, module.uint_type(), {base.high, lost});
    }
    const Reached device = reach(is_wanted, base, offset);
    const Id word = load_from_device(access, device.address, Item::Dword, 4);
    Id below = e_.op(spv::OpCompositeConstruct, vector4, {word, word, word, word});
    for (const Id variable : run.variables) {
      const Id old = e_.op(spv::OpLoad, vector4, {variable});
      e_.statement(spv::OpStore, {variable, e_.op(spv::OpVectorShuffle, vector4, {below, old, 3, 4, 5, 6})});
      below = old;
    }
  });
}

void ResourceEmitter::read_guest(ir::Value first) {
  if (e_.is_defined(first)) return;
  Module& module = e_.module();
  const Id vector4 = type_of(Item::Vector4);
  const ir::Inst& inst = e_.function()[first];
  const auto access = ir::HostAccess::from(inst.imm);
  Run run(e_, first);
  while (4 * run.variables.size() < run.dwords()) {
    run.variables.push_back(e_.local_variable(vector4));
    e_.statement(spv::OpStore, {run.variables.back(), module.constant(spv::OpConstantNull, vector4)});
  }

  e_.when(inst.args[0], [&] {
    const Id device = e_.use(inst.args[2]);
    const uint32_t end = 4 * (run.start + run.dwords());
    Id room = component_of(device, 4, room_for(end));
    if (run.may_wrap())
      room =
          e_.op(spv::OpSelect, module.uint_type(), {wraps(run, module.uint(end - 4)), module.uint(0), room});
    const Id fits = e_.op(spv::OpULessThanEqual, module.bool_type(), {module.uint(end), room});
    e_.choose(
        fits, [&] { load_run_at_once(run, access, address_in(device)); },
        [&] { load_run_by_dwords(run, access, address_in(e_.use(inst.args[1]))); });
  });

  Vector<Id> vectors;
  for (const Id variable : run.variables) vectors.push_back(e_.op(spv::OpLoad, vector4, {variable}));
  for (const ir::Value load : run.loads) {
    const uint32_t count = components_of(e_.function()[load].type);
    const uint32_t at = Run::first_dword(e_.function()[load]) - run.start;
    const std::array operands{vectors[at / 4], vectors[(at + count - 1) / 4], at % 4, at % 4 + 1, at % 4 + 2,
                              at % 4 + 3};
    e_.define(load, count == 1 ? component_of(operands[0], 4, at % 4)
                               : e_.op_from(spv::OpVectorShuffle, type_of(static_cast<Item>(count - 1)),
                                            std::span(operands).first(2 + count)));
  }
}

}  // namespace shaderd::spirv
