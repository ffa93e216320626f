#include "recompiler/analysis/lane_demand.h"

#include <utility>

#include "recompiler/ir/image.h"

namespace shaderd {
namespace {

using ir::kFalse;
using ir::kTrue;
using ir::Op;
using ir::Value;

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
  const ir::Inst& inst = function_[value];
  Value lanes = lanes_[value];
  size_t first = 0;
  if (inst.op == Op::Select && (inst.type == ir::Type::Word || inst.type == ir::Type::Bool)) {
    const Value condition = tree_.node_of(inst.args[0]);
    demand(inst.args[0], lanes);
    demand(inst.args[1], tree_.both(lanes, condition));
    return demand(inst.args[2], tree_.without(lanes, condition));
  }
  if (inst.op == Op::LogicalAnd || inst.op == Op::LogicalOr) return demand_terms(inst, lanes);
  // With no lane in its mask it reads lane 0, but some lane is always launched.
  if (inst.op == Op::ReadFirstLane &&
      (function_[inst.args[1]].op == Op::Launched || is_only_demanded_in(value, inst.args[1]))) {
    demand(inst.args[first++], tree_.node_of(inst.args[1]));
    lanes = kTrue;
  } else if (inst.is(ir::kAcrossLanes) || (quads_ && reads_its_quad(inst))) {
    lanes = kTrue;
  } else if (inst.is(ir::kPredicated)) {
    demand(inst.args[first++], kTrue);
    lanes = tree_.node_of(inst.args[0]) == kFalse ? kTrue : tree_.node_of(inst.args[0]);
  } else if (inst.is(ir::kReads | ir::kEffect)) {
    lanes = kTrue;
  }
  for (size_t i = first; i < inst.args.size() && inst.args[i]; ++i) demand(inst.args[i], lanes);
}

// One term matters only where the other does not decide the result. Compilers keep a Bool in the bits of a
// mask this way, and the bits that they leave alone are often undefined.
void LaneDemand::demand_terms(const ir::Inst& inst, Value lanes) {
  const auto is_negation = [&](Value term) { return function_[term].op == Op::LogicalNot; };
  Value guard = inst.args[0];
  Value guarded = inst.args[1];
  const bool conjunction = inst.op == Op::LogicalAnd;
  if (conjunction && is_negation(guard) != is_negation(guarded)
          ? is_negation(guarded)
          : tree_.is_deeper(tree_.node_of(guarded), tree_.node_of(guard)))
    std::swap(guard, guarded);

  demand(guard, lanes);
  if (!conjunction) return demand(guarded, tree_.without(lanes, tree_.node_of(guard)));
  demand(guarded, is_negation(guard) ? tree_.without(lanes, tree_.node_of(function_[guard].args[0]))
                                     : tree_.both(lanes, tree_.node_of(guard)));
}

void LaneDemand::demand_incoming(Value phi) {
  const BlockId block = function_[phi].block;
  const auto edges = function_.graph().predecessors(block);
  const Value here = tree_.known_at_start(lanes_[phi], block);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const Value operand = function_.incoming(phi)[slot];
    if (!operand) continue;
    const Value lanes = function_[here].block == block ? tree_.node_of(function_.incoming(here)[slot]) : here;
    const Value rest = tree_.without(lanes, empty_mask_on(edges[slot]));
    demand(operand, tree_.lies_within(rest, lanes) ? rest : lanes);
  }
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
