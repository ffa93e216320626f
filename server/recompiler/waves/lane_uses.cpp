#include "recompiler/waves/lane_uses.h"

#include <algorithm>

namespace shaderd {

using ir::Op;
using ir::Value;

void LaneUses::find(const ir::Function& function, const LaneFacts& facts) {
  needed_.reset(function.size());
  last_uses_.reset(function.size());
  needed_[{}] = 1;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!facts.is_reachable(block)) continue;
    for (const Value value : function.body(block)) {
      if (function[value].is(ir::kEffect)) use(value, block);
    }
    const Vote vote = vote_of(function, block);
    use(vote.any ? vote.mask : function.block(block).condition, block);
    while (!waiting_.empty()) {
      const Value value = waiting_.back();
      waiting_.pop_back();
      use_operands(function, facts, value);
    }
  }
}

void LaneUses::use(Value value, BlockId block) {
  last_uses_[value] = std::max(last_uses_[value], block);
  if (needed_[value] == 0) waiting_.push_back(value);
  needed_[value] = 1;
}

void LaneUses::use_operands(const ir::Function& function, const LaneFacts& facts, Value value) {
  const ir::Inst& inst = function[value];
  if (inst.op == Op::Phi) {
    const auto edges = function.graph().predecessors(inst.block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (facts.can_take(edges[slot])) use(function.incoming(value)[slot], edges[slot].from);
    }
    return;
  }
  if (inst.op == Op::Select) {
    if (const Literal condition = facts.at(inst.args[0], inst.block); condition.is_constant_bool()) {
      use(inst.args[0], inst.block);
      return use(inst.args[condition.is(true) ? 1 : 2], inst.block);
    }
  } else if (inst.op == Op::LogicalAnd || inst.op == Op::LogicalOr) {
    for (const Value operand : {inst.args[0], inst.args[1]}) {
      if (facts.at(operand, inst.block).is(inst.op == Op::LogicalOr)) return use(operand, inst.block);
    }
  }
  for (const Value operand : inst.args) use(operand, inst.block);
}

}  // namespace shaderd
