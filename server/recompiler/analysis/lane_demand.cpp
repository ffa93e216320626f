#include "recompiler/analysis/lane_demand.h"

#include "recompiler/ir/image.h"

namespace shaderd {
namespace {

using ir::kFalse;
using ir::kTrue;
using ir::Op;
using ir::Value;

constexpr LaneDemand::OperandLanes kEveryLane{kTrue, kTrue, kTrue, kTrue};

}  // namespace

LaneDemand::LaneDemand(const ir::Function& function, std::span<const Value> roots, Helpers helpers)
    : function_(function), quads_(helpers == Helpers::Read), tree_(function, helpers == Helpers::Ignored) {
  lanes_.reset(function.size(), kFalse);
  live_.reset(function.size());
  lanes_[{}] = kTrue;

  swept_ = function.graph().size();
  for (const Value root : roots) demand(root, kTrue);
  for (BlockId block = 0; block < function.graph().size(); ++block)
    demand(function.block(block).condition, kTrue);

  for (BlockId block = function.graph().size(); block-- > 0;) sweep(block);
}

void LaneDemand::sweep(BlockId block) {
  body_.clear();
  for (const Value value : function_.body(block)) body_.push_back(value);
  for (auto value = body_.rbegin(); value != body_.rend(); ++value) {
    if (function_[*value].is(ir::kEffect)) demand(*value, kTrue);
    if (live_[*value] != 0) demand_operands(*value);
  }

  // Only a phi can reach back to what the sweep has passed.
  swept_ = block;
  for (const Value phi : function_.phis(block)) {
    if (live_[phi] != 0) widened_.push_back(phi);
  }
  while (!widened_.empty()) {
    const Value value = widened_.back();
    widened_.pop_back();
    function_[value].op == Op::Phi ? demand_incoming(value) : demand_operands(value);
  }
}

inline void LaneDemand::demand(Value value, Value lanes) {
  const Value before = lanes_[value];
  if (before == lanes || before == kTrue) return;
  lanes = before == kFalse ? lanes : tree_.either(before, lanes);
  if (lanes == before) return;
  if (function_[value].block < swept_) {
    live_[value] = 1;
  } else {
    if (++live_[value] > budget::kDemandWidenings) lanes = kTrue;
    widened_.push_back(value);
  }
  lanes_[value] = lanes;
}

void LaneDemand::demand_operands(Value value) {
  const auto& operands = function_[value].args;
  const OperandLanes lanes = lanes_of_operands(value);
  for (size_t i = 0; i < operands.size() && operands[i]; ++i) demand(operands[i], lanes[i]);
}

void LaneDemand::demand_incoming(Value phi) {
  const auto operands = function_.incoming(phi);
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    if (operands[slot]) demand(operands[slot], lanes_of_incoming(phi, slot));
  }
}

LaneDemand::OperandLanes LaneDemand::lanes_of_operands(Value value) const {
  const ir::Inst& inst = function_[value];
  const Value lanes = lanes_[value];
  if (inst.op == Op::Select && (inst.type == ir::Type::Word || inst.type == ir::Type::Bool)) {
    const Value condition = tree_.node_of(inst.args[0]);
    return {lanes, tree_.both(lanes, condition), tree_.without(lanes, condition)};
  }
  if (inst.op == Op::LogicalAnd || inst.op == Op::LogicalOr) return lanes_of_terms(inst, lanes);
  // With no lane in its mask it reads lane 0, but some lane is always launched.
  if (inst.op == Op::ReadFirstLane &&
      (function_[inst.args[1]].op == Op::Launched || is_only_demanded_in(value, inst.args[1])))
    return {tree_.node_of(inst.args[1]), kTrue, kTrue, kTrue};
  if (inst.is(ir::kAcrossLanes) || (quads_ && reads_its_quad(inst))) return kEveryLane;
  if (inst.is(ir::kPredicated)) {
    const Value active = tree_.node_of(inst.args[0]);
    return active == kFalse ? kEveryLane : OperandLanes{kTrue, active, active, active};
  }
  return inst.is(ir::kReads | ir::kEffect) ? kEveryLane : OperandLanes{lanes, lanes, lanes, lanes};
}

// One term matters only where the other does not decide the result. Compilers keep a Bool in the bits of a
// mask this way, and the bits that they leave alone are often undefined.
LaneDemand::OperandLanes LaneDemand::lanes_of_terms(const ir::Inst& inst, Value lanes) const {
  const auto is_negation = [&](Value term) { return function_[term].op == Op::LogicalNot; };
  const Value first = inst.args[0];
  const Value second = inst.args[1];
  const bool conjunction = inst.op == Op::LogicalAnd;
  const bool second_guards = conjunction && is_negation(first) != is_negation(second)
                                 ? is_negation(second)
                                 : tree_.is_deeper(tree_.node_of(second), tree_.node_of(first));
  const Value guard = second_guards ? second : first;
  const Value undecided = !conjunction         ? tree_.without(lanes, tree_.node_of(guard))
                          : is_negation(guard) ? tree_.without(lanes, tree_.node_of(function_[guard].args[0]))
                                               : tree_.both(lanes, tree_.node_of(guard));
  return second_guards ? OperandLanes{undecided, lanes} : OperandLanes{lanes, undecided};
}

Value LaneDemand::lanes_of_incoming(Value phi, size_t slot) const {
  const BlockId block = function_[phi].block;
  const Value here = tree_.known_at_start(lanes_[phi], block);
  const Value lanes = function_[here].block == block ? tree_.node_of(function_.incoming(here)[slot]) : here;
  const Value rest = tree_.without(lanes, empty_mask_on(function_.graph().predecessors(block)[slot]));
  return tree_.lies_within(rest, lanes) ? rest : lanes;
}

// A mask that has no lane set on this edge, by the last branch on the way there.
Value LaneDemand::empty_mask_on(Graph::Edge edge) const {
  const Graph& graph = function_.graph();
  if (!graph[edge.from].branches() && graph[edge.from].edge_count == 1)
    edge = graph.predecessors(edge.from)[0];
  Value condition = function_.block(edge.from).condition;
  bool holds = edge.side == 0;
  for (; function_[condition].op == Op::LogicalNot; holds = !holds) condition = function_[condition].args[0];
  return function_[condition].op == Op::Any && !holds ? tree_.node_of(function_[condition].args[0]) : kFalse;
}

}  // namespace shaderd
