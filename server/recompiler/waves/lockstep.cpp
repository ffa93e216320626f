#include "recompiler/waves/lockstep.h"

#include <utility>

namespace shaderd {
namespace {

using ir::Value;

constexpr uint8_t kLoad = 1;
constexpr uint8_t kStore = 2;
constexpr uint8_t kAtomic = 4;

uint8_t access_of(const ir::Inst& inst) {
  if (!inst.is(ir::kEffect)) return kLoad;
  return inst.is(ir::kReads) ? kAtomic : kStore;
}

}  // namespace

void Lockstep::add_barriers(ir::Function& function, const ir::ValueMap<uint8_t>& live) {
  function_ = &function;
  live_ = &live;
  const Graph& graph = function.graph();
  at_start_.assign(graph.size(), {});
  for (bool again = true; again;) {
    again = false;
    for (BlockId block = 0; block < graph.size(); ++block) {
      const Pending at_end = visit(block, at_start_[block]);
      for (uint32_t side = 0; side < 2 && graph[block].successors[side] != kNoBlock; ++side) {
        if (!function.can_take({block, side})) continue;
        const BlockId target = graph[block].successors[side];
        const Pending merged{static_cast<uint8_t>(at_start_[target].shared | at_end.shared),
                             at_start_[target].written_resources | at_end.written_resources};
        again |= target <= block && merged != at_start_[target];
        at_start_[target] = merged;
      }
    }
  }
}

Lockstep::Pending Lockstep::visit(BlockId block, Pending pending) {
  ir::Function& function = *function_;
  Value previous;
  for (const Value value : function.body(block)) {
    const Value before = std::exchange(previous, value);
    const ir::Inst inst = function[value];
    if (inst.op == ir::Op::GroupBarrier || inst.op == ir::Op::WaveBarrier) pending = {};
    if (!inst.is(ir::kShared | ir::kGlobal) || !inst.is(ir::kPredicated) || (*live_)[value] == 0) continue;

    // Accesses of one kind commute, or race on the guest too. Outside the group, only reading back counts.
    const uint8_t access = access_of(inst);
    const ir::Inst& key = function[inst.args[1]];
    const uint64_t resource = uint64_t{1} << (key.op == ir::Op::Constant ? key.imm : inst.args[1].id) % 64;
    const bool ordered =
        (inst.is(ir::kShared) && (pending.shared & ~access) != 0) ||
        (inst.is(ir::kGlobal) && access == kLoad && (pending.written_resources & resource) != 0);
    if (ordered) {
      function.insert(block, before, ir::Op::WaveBarrier, ir::Type::Void);
      pending = {};
    }
    if (inst.is(ir::kShared)) pending.shared |= access;
    if (inst.is(ir::kGlobal) && access != kLoad) pending.written_resources |= resource;
  }
  return pending;
}

}  // namespace shaderd
