#include "recompiler/analysis/lane_facts.h"

#include <algorithm>

#include "recompiler/cfg/sweep.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

}  // namespace

void LaneFacts::find(const ir::Function& function, std::span<const Value> opaque, bool covered) {
  covered_ = covered;
  function_ = &function;
  const Graph& graph = function.graph();
  entries_.reset(function.size());
  for (Value value{1}; value.id < function.size(); ++value.id) entries_[value].alias = Literal(value);
  opaque_.reset(function.size());
  for (const Value value : opaque) opaque_[value] = 1;
  reachable_.assign(graph.size(), 0);
  gates_.assign(graph.size(), {});
  edge_gates_.assign(2 * size_t{graph.size()}, {});
  facts_.assign(1, Fact{});
  facts_before_.resize(graph.size());

  const auto holds = [&](BlockId header) {
    if (check_back_edges(header)) return true;
    retract_to(facts_before_[header]);
    return false;
  };
  sweep_until_loops_hold(
      graph, [&](BlockId block, bool optimistic) { visit(block, optimistic); }, holds);
}

bool LaneFacts::can_take(Graph::Edge edge) const {
  if (!is_reachable(edge.from)) return false;
  const Value condition = function_->block(edge.from).condition;
  return !condition || !at(condition, edge.from).is(edge.side != 0);
}

Literal LaneFacts::look_up(Literal literal, BlockId block, bool on_edge) const {
  for (uint32_t index = entries_[literal.root()].newest_fact; index != 0; index = facts_[index].older) {
    const Fact& fact = facts_[index];
    if (fact.scope == kEverywhere ? on_edge : function_->graph().dominates(fact.scope, block))
      return Literal::of(fact.truth != literal.negated());
  }
  return literal;
}

void LaneFacts::assume_edge(Graph::Edge edge, BlockId scope) {
  const Value condition = function_->block(edge.from).condition;
  if (condition) assume(alias(condition).flipped_if(edge.side != 0), edge.from, scope, budget::kMaskDepth);
}

void LaneFacts::assume(Literal truth, BlockId known_in, BlockId scope, int depth) {
  truth = refine(truth, known_in);
  if (truth.is_constant_bool()) return;
  uint32_t& newest = entries_[truth.root()].newest_fact;
  const uint8_t count = facts_[newest].count + 1;
  if (count > budget::kFactsPerValue && scope != kEverywhere) return;
  facts_.push_back({truth.root(), scope, newest, count, !truth.negated()});
  newest = static_cast<uint32_t>(facts_.size() - 1);

  const ir::Inst& inst = (*function_)[truth.root()];
  if (depth == 0 || (inst.op != Op::LogicalAnd && inst.op != Op::LogicalOr)) return;
  // A true conjunction gives both operands away, and a false one gives one away if the other is true.
  const bool holds = !truth.negated();
  const bool both = holds == (inst.op == Op::LogicalAnd);
  for (int operand = 0; operand < 2; ++operand) {
    if (both || at(inst.args[1 - operand], known_in).is(!holds)) {
      assume(alias(inst.args[operand]).flipped_if(!holds), known_in, scope, depth - 1);
    }
  }
}

void LaneFacts::retract_to(size_t facts) {
  for (; facts_.size() > facts; facts_.pop_back())
    entries_[facts_.back().root].newest_fact = facts_.back().older;
}

void LaneFacts::visit(BlockId block, bool optimistic) {
  const Graph& graph = function_->graph();
  facts_before_[block] = static_cast<uint32_t>(facts_.size());
  size_t ways_in = 0;
  Graph::Edge way_in{};
  for (const Graph::Edge edge : graph.predecessors(block)) {
    if (edge.from >= block || !can_take(edge)) continue;
    ++ways_in;
    way_in = edge;
  }
  const bool irreducible = graph[block].irreducible;
  const bool entered =
      irreducible ? is_reachable(graph[block].dominator) : block == kEntryBlock || ways_in != 0;
  reachable_[block] = entered && function_->block(block).reachable ? 1 : 0;
  if (!is_reachable(block) || irreducible) {
    for (const Value phi : function_->phis(block)) entries_[phi].alias = Literal(phi);
  } else if (function_->block(block).first_phi) {
    merge_phis(block, optimistic);
  }
  if (ways_in == 1 && !irreducible) assume_edge(way_in, block);

  for (const Value value : function_->body(block)) {
    const Literal simpler =
        is_reachable(block) && opaque_[value] == 0 ? simplify((*function_)[value]) : Literal{};
    entries_[value].alias = simpler ? simpler : Literal(value);
  }
}

Literal LaneFacts::simplify(const ir::Inst& inst) const {
  if (inst.op == Op::Any || inst.op == Op::LocalAny) return at(inst.args[0], inst.block);
  if (is_true_in_lone_lane(inst) || (inst.op == Op::Covered && covered_)) return Literal::of(true);
  return reduce(inst, [&](Value operand) { return at(operand, inst.block); });
}

// A phi may equal its first operand, as it is on that edge or anywhere, or may record which way the branch
// above it went.
void LaneFacts::merge_phis(BlockId block, bool optimistic) {
  const Graph& graph = function_->graph();
  const auto edges = graph.predecessors(block);
  const bool header = graph.is_loop_header(block);
  const BlockId above = graph[block].dominator;
  const Literal branch =
      function_->block(above).condition && !header ? alias(function_->block(above).condition) : Literal{};

  gates_[block] = branch;
  candidates_.clear();
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const BlockId from = edges[slot].from;
    if (from >= block || !can_take(edges[slot])) continue;
    const Assumption on_edge(*this, edges[slot]);
    edge_gates_[2 * from + edges[slot].side] = refine(branch, from);
    size_t index = 0;
    for (const Value phi : function_->phis(block)) {
      const Value operand = function_->incoming(phi)[slot];
      const Literal arriving = at(operand, from);
      if (index == candidates_.size()) {
        const bool is_bool = (*function_)[phi].type == ir::Type::Bool;
        candidates_.push_back(is_bool ? std::array{arriving, alias(operand), branch, ~branch}
                                      : std::array<Literal, 4>{arriving});
      }
      for (Literal& candidate : candidates_[index++]) {
        if (candidate && refine(candidate, from) != arriving) candidate = {};
      }
    }
  }

  size_t index = 0;
  for (const Value phi : function_->phis(block)) {
    const auto usable = [&](Literal candidate) {
      if (opaque_[phi] != 0) return false;
      if (header) return optimistic && candidate.is_constant_bool();
      return candidate && graph.dominates((*function_)[candidate.root()].block, block);
    };
    const auto& candidates = candidates_[index++];
    const auto* const found = std::find_if(candidates.begin(), candidates.end(), usable);
    entries_[phi].alias = found != candidates.end() ? *found : Literal(phi);
  }
}

bool LaneFacts::check_back_edges(BlockId header) {
  const auto edges = function_->graph().predecessors(header);
  bool held = true;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (edges[slot].from < header || !can_take(edges[slot])) continue;
    const Assumption on_edge(*this, edges[slot]);
    for (const Value phi : function_->phis(header)) {
      if (!alias(phi).is_constant_bool() ||
          at(function_->incoming(phi)[slot], edges[slot].from) == alias(phi))
        continue;
      opaque_[phi] = 1;
      held = false;
    }
  }
  return held;
}

}  // namespace shaderd
