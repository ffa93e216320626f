#include "recompiler/analysis/lane_uses.h"

#include <algorithm>

namespace shaderd {

using ir::Op;
using ir::Value;

void LaneUses::find(const ir::Function& function, LaneFacts& facts) {
  function_ = &function;
  facts_ = &facts;
  needed_.reset(function.size());
  last_uses_.reset(function.size());
  needed_[{}] = kAlways;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!facts.is_reachable(block)) continue;
    for (const Value value : function.body(block)) {
      if (function[value].is(ir::kEffect)) use(value, block);
    }
    const Vote vote = vote_of(function, block);
    use(vote.any ? vote.mask : function.block(block).condition, block);
    // A kill clears the live mask of every lane that runs it, but an idle lane is spared by what it held.
    if (is_early_exit(function, block) && function[vote.mask].op == Op::LogicalAnd) {
      use(function[vote.mask].args[0], block);
      use(function[vote.mask].args[1], block);
    }
    while (!waiting_.empty()) {
      const Value value = waiting_.back();
      waiting_.pop_back();
      function[value].op == Op::Phi ? use_incoming(value) : use_operands(value);
    }
  }
}

Literal LaneUses::gate_of(Value value) const {
  const ir::Inst& root = (*function_)[facts_->alias(value).root()];
  return root.op == Op::Phi ? facts_->gate(root.block) : Literal{};
}

void LaneUses::use(Value value, BlockId block, Literal given) {
  Outcomes outcomes = kAlways;
  if (const Literal gate = needed_[value] == kAlways ? Literal{} : gate_of(value)) {
    const Literal known = facts_->at(gate.root(), block).flipped_if(gate.negated());
    outcomes = outcomes_of(given.root() == gate.root() ? Literal::of(given == gate) : known);
  }
  use_when(value, block, outcomes);
}

void LaneUses::use_when(Value value, BlockId block, Outcomes outcomes) {
  last_uses_[value] = std::max(last_uses_[value], block);
  if ((outcomes & ~needed_[value]) != 0) waiting_.push_back(value);
  needed_[value] |= outcomes;
}

void LaneUses::use_incoming(Value phi) {
  const auto edges = function_->graph().predecessors((*function_)[phi].block);
  // What stands for another value is needed as that one is, whatever its own gate.
  const bool opaque = facts_->alias(phi) == Literal(phi);
  if (!opaque) needed_[phi] = kAlways;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (!is_needed(phi, edges[slot]) || !facts_->can_take(edges[slot])) continue;
    const Value operand = function_->incoming(phi)[slot];
    if (needed_[operand] != kAlways && gate_of(operand)) {
      const LaneFacts::Assumption on_edge(*facts_, edges[slot]);
      use(operand, edges[slot].from);
    } else {
      use_when(operand, edges[slot].from, kAlways);
    }
  }
}

void LaneUses::use_operands(Value value) {
  const ir::Inst& inst = (*function_)[value];
  if (!is_reducible(inst.op)) {
    for (size_t i = 0; i < inst.args.size() && inst.args[i]; ++i) use(inst.args[i], inst.block);
    return;
  }
  const auto known = [&](int operand) { return facts_->at(inst.args[operand], inst.block); };
  const auto use_given = [&](int operand, Literal given) {
    const Value arg = inst.args[operand];
    const bool passed_on = facts_->alias(arg).root() == facts_->alias(value).root();
    passed_on&& needed_[value] != kAlways ? use_when(arg, inst.block, needed_[value])
                                          : use(arg, inst.block, given);
  };
  const Literal x = known(0);
  if (inst.op == Op::Select) {
    use(inst.args[0], inst.block);
    if (!x.is(false)) use_given(1, x);
    if (!x.is(true)) use_given(2, ~x);
  } else if (inst.op == Op::LogicalAnd || inst.op == Op::LogicalOr) {
    // One operand matters only where the other does not decide the result.
    const bool deciding = inst.op == Op::LogicalOr;
    const Literal y = known(1);
    // If both decide, a phi is the likelier to be a leftover that idle lanes see differently.
    const bool first_decides =
        x.is(deciding) && !(y.is(deciding) && (*function_)[inst.args[0]].op == Op::Phi);
    if (first_decides || y.is(deciding)) return use(inst.args[first_decides ? 0 : 1], inst.block);
    use_given(0, y.flipped_if(deciding));
    use_given(1, x.flipped_if(deciding));
  } else {
    use_given(0, {});
    if (inst.args[1]) use_given(1, {});
  }
}

}  // namespace shaderd
