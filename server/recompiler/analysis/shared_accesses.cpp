#include "recompiler/analysis/shared_accesses.h"

#include "recompiler/analysis/access_sets.h"
#include "recompiler/ir/image.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// An atomic whose old value is seen commutes with nothing, and neither does a swap.
uint32_t commuting_class(ir::Atomic atomic, bool returns) {
  using enum AtomicOp;
  if (atomic.op == Sub) atomic.op = Add;
  constexpr std::array kCommuting{Add, Min, Max, And, Or, Xor};
  return !returns && std::ranges::count(kCommuting, atomic.op) != 0 ? atomic.imm() + 1 : 0;
}

template <typename Immediate>
uint32_t commuting_class(const ir::Inst& inst) {
  return commuting_class(Immediate::from(inst.imm).as_atomic(), Immediate::from(inst.imm).returns);
}

}  // namespace

SharedAccesses::SharedAccesses(const ir::Function& function, const ShaderInfo& shader, Overlaps overlaps) {
  // The memory of a patch has order_patch_accesses().
  const Vector<Value> values = function.find_all([&](const ir::Inst& inst) {
    return inst.is(ir::kShared | ir::kGlobal) && inst.is(ir::kPredicated) &&
           function[inst.args[1]].op != Op::PatchSpace;
  });
  FlatMap written;
  const auto number_of = [&](const ir::Inst& inst) -> uint32_t& {
    const ir::Inst& memory = function[inst.args[1]];
    const bool is_image = inst.is(ir::kImage);
    if (is_image ? overlaps.images : overlaps.buffers) return written[FlatMap::key(2, is_image)];
    return written[memory.op == Op::Resource ? FlatMap::key(1, memory.imm) : inst.args[1].id];
  };
  uint32_t resources = 0;
  for (const Value value : values) {
    if (!function[value].is(ir::kGlobal) || !function[value].is(ir::kEffect)) continue;
    if (uint32_t& number = number_of(function[value]); number == 0) number = ++resources;
  }

  Records records(function, shader, !overlaps.buffers);
  numbers_.reset(function.size());
  for (const Value value : values) {
    const ir::Inst& inst = function[value];
    SharedAccess access{.writes = inst.is(ir::kEffect)};
    const bool is_atomic = access.writes && inst.is(ir::kReads);
    if (is_atomic)
      access.commutes =
          inst.is(ir::kImage) ? commuting_class<ir::ImageAccess>(inst) : commuting_class<ir::Access>(inst);
    if (inst.is(ir::kShared)) {
      if (is_in_lds(function, inst)) access.slot = records.of(inst);
      if (!access.slot.is_own) access.slot = records.of_lone_lane(inst);
    }
    if (const uint32_t number = inst.is(ir::kGlobal) ? number_of(inst) : 0; number != 0) {
      access.resource = (number - 1) % budget::kOrderedResources;
      access.record = is_atomic ? kSharedRecord : records.of(inst);
      // Two views of an image number its texels alike, but for their layers.
      if (overlaps.images && inst.is(ir::kImage) && access.record != kSharedRecord &&
          !is_arrayed(ir::ImageAccess::from(inst.imm).shape()))
        access.record.view = ir::kFalse;
      if (access.record == kSharedRecord) access.record = records.of_lone_lane(inst);
    }
    if (access.slot.view || access.record.view) access.footprint = records.footprint_of(inst);
    accesses_.push_back(access);
    numbers_[value] = static_cast<uint32_t>(accesses_.size());
  }

  if (!overlaps.pointees && !overlaps.constants) return;
  accesses_.push_back({.is_scalar_load = true});
  const auto may_change = [&](const ir::Inst& inst) {
    return is_scalar_load_by_pointer(function, inst) ? overlaps.pointees
                                                     : inst.op == Op::ScalarBufferLoad && overlaps.constants;
  };
  for (const Value load : function.find_all(may_change))
    numbers_[load] = static_cast<uint32_t>(accesses_.size());
}

void SharedAccesses::sort_into_sets(const ir::Function& function, const ShaderInfo& shader,
                                    const ir::LiveValues& live) {
  AccessSets sets(function, shader);
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const Value value : function.body(block)) {
      if (function[value].op == Op::GroupBarrier) sets.close_sets();
      if (numbers_[value] == 0 || live[value] == 0) continue;
      SharedAccess& access = accesses_[numbers_[value] - 1];
      if (access.record.view || access.slot.view) access.set = sets.add(function[value]);
    }
  }
}

}  // namespace shaderd
