#include "recompiler/analysis/patch_branches.h"

#include <utility>

#include "recompiler/analysis/patch_values.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Walks back from the branches lane by lane, since idle lanes hold leftovers that no vote sees. LaneDemand is
// too coarse for that: it does not know which lanes a mask has.
class BranchSources {
 public:
  BranchSources(const ir::Function& function, uint32_t lanes)
      : function_(function), values_(function, lanes), all_lanes_(values_.all_lanes()) {
    const auto writes = [&](const ir::Inst& inst) {
      return inst.is(ir::kEffect) && inst.is(ir::kMemory | ir::kImage) &&
             function[inst.args[1]].op != Op::PatchSpace;
    };
    writes_memory_ = !function.find_all(writes).empty();
  }

  bool differ_by_patch() {
    if (!bound_masks()) return true;
    visited_.reset(function_.size());
    for (BlockId block = 0; block < function_.graph().size(); ++block)
      need(function_.block(block).condition, all_lanes_);
    while (!waiting_.empty()) {
      const auto [value, lanes] = waiting_.back();
      waiting_.pop_back();
      if (is_source(function_[value])) return true;
      need_operands(value, lanes);
    }
    return false;
  }

 private:
  // A load from patch memory is caught by its handle, which comes from the ClaimSlot.
  bool is_source(const ir::Inst& inst) const {
    return inst.op == Op::LoadInput || inst.op == Op::Clock ||
           (inst.is(ir::kReads) && (inst.is(ir::kEffect) || writes_memory_));
  }

  // Finds the lanes in which each Bool may ever be true.
  bool bound_masks() {
    possible_.reset(function_.size());
    possible_[ir::kTrue] = all_lanes_;
    for (int sweep = 0; sweep < budget::kPatchMaskSweeps; ++sweep) {
      bool grew = false;
      const auto widen = [&](Value value) {
        if (function_[value].type != ir::Type::Bool) return;
        const uint64_t lanes = bound(value);
        grew |= std::exchange(possible_[value], lanes) != lanes;
      };
      for (BlockId block = 0; block < function_.graph().size(); ++block) {
        for (const Value phi : function_.phis(block)) widen(phi);
        for (const Value value : function_.body(block)) widen(value);
      }
      if (!grew) return true;
    }
    return false;
  }

  uint64_t bound(Value mask) const {
    const ir::Inst& inst = function_[mask];
    if (inst.op == Op::LogicalAnd) return possible_[inst.args[0]] & possible_[inst.args[1]];
    if (inst.op == Op::LogicalOr) return possible_[inst.args[0]] | possible_[inst.args[1]];
    if (inst.op != Op::Phi) return values_.possible_lanes(mask);
    uint64_t lanes = 0;
    for (const Value incoming : function_.incoming(mask)) lanes |= possible_[incoming];
    return lanes;
  }

  uint64_t fixed_lanes(Value value) const { return values_.in_every_patch(value).known; }

  void need(Value value, uint64_t lanes) {
    lanes &= ~(visited_[value] | fixed_lanes(value));
    visited_[value] |= lanes;
    if (value && lanes != 0) waiting_.emplace_back(value, lanes);
  }

  void need_operands(Value value, uint64_t lanes) {
    const ir::Inst& inst = function_[value];
    const auto [x, y, z, w] = inst.args;
    switch (inst.op) {
    case Op::LogicalAnd: need(x, lanes & possible_[y]); return need(y, lanes & possible_[x]);
    case Op::Select:
      need(x, lanes);
      need(y, lanes & possible_[x]);
      return need(z, lanes & ~(fixed_lanes(x) & values_.possible_lanes(x)));
    default:
      for (const Value operand : function_.operands(value))
        need(operand, inst.is(ir::kAcrossLanes) ? all_lanes_ : lanes);
    }
  }

  const ir::Function& function_;
  PatchValues values_;
  uint64_t all_lanes_ = 0;
  bool writes_memory_ = false;
  ir::ValueMap<uint64_t> possible_;
  ir::ValueMap<uint64_t> visited_;
  Vector<std::pair<Value, uint64_t>> waiting_;
};

}  // namespace

bool branches_by_patch(const ir::Function& function, uint32_t lanes) {
  return BranchSources(function, lanes).differ_by_patch();
}

}  // namespace shaderd
