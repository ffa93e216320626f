#include "recompiler/waves/wave_analysis.h"

#include <fmt/core.h>

namespace shaderd {

using ir::Op;
using ir::Value;

std::string WaveAnalysis::find_observer(const ir::Function& function) {
  facts_.find(function);
  uses_.find(function, facts_);
  uniformity_.find(function, &facts_);
  trusted_.reset(function.size());
  detours_.clear();

  bool has_absent_lanes = false;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!facts_.is_reachable(block)) continue;
    for (const Value value : function.body(block)) {
      has_absent_lanes |= function[value].op == Op::LanePresent;
      if (!function[value].is(ir::kAcrossLanes | ir::kEffect) || !uses_.is_needed(value)) continue;
      if (const char* observer = check_instruction(function, value))
        return fmt::format("{} in block {}", observer, block);
    }
    const Vote vote = vote_of(function, block);
    if (vote.any && !is_unanimous(vote.any, vote.mask, block)) detours_.push_back(block);
  }

  idle_lanes_.begin(function, facts_, uses_, trusted_);
  for (const BlockId block : detours_) {
    if (!idle_lanes_.detour_is_harmless(block)) {
      return fmt::format("the branch on a mask in block {} may do more than skip masked work", block);
    }
  }
  if (has_absent_lanes && !idle_lanes_.absent_lanes_are_harmless())
    return "lanes past the end of the group may run";
  return {};
}

const char* WaveAnalysis::check_instruction(const ir::Function& function, Value value) {
  const ir::Inst& inst = function[value];
  const Value x = inst.args[0];
  if (inst.op == Op::WaveBarrier) return "memory is shared between lanes with no barrier";
  if (!inst.is(ir::kAcrossLanes) || uniformity_.is_uniform(x)) return nullptr;
  switch (inst.op) {
  case Op::Any: return is_unanimous(value, x, inst.block) ? nullptr : "a vote is used as a value";
  case Op::Ballot: return "a mask is used as a number";
  case Op::ReadFirstLane:
    // With this lane active, the first active lane is one that agrees with it.
    if (facts_.at(inst.args[1], inst.block).is(true) && uniformity_.agrees(x, inst.block)) {
      trusted_[value] = 1;
      return nullptr;
    }
    [[fallthrough]];
  default: return "another lane is read";
  }
}

bool WaveAnalysis::is_unanimous(Value any, Value mask, BlockId block) {
  if (uniformity_.is_uniform(mask) || facts_.at(mask, block).is(true)) return true;
  if (!uniformity_.agrees(mask, block)) return false;
  trusted_[any] = 1;
  return true;
}

}  // namespace shaderd
