#include "recompiler/analysis/uniformity.h"

#include <algorithm>

#include "recompiler/cfg/sweep.h"

namespace shaderd {

using ir::Value;

// The longest stretch that rejoins() looks through.
constexpr BlockId kRejoinedBlocks = 128;

Uniformity::Uniformity(const ir::Function& function, const LaneFacts* facts, const LaneUses* uses,
                       bool within_quads)
    : function_(function),
      facts_(facts),
      uses_(uses),
      within_quads_(within_quads),
      regions_(function.graph().size()) {
  const Graph& graph = function.graph();
  scopes_.reset(function.size(), kWholeWave);

  const auto visit = [&](BlockId block, bool optimistic) {
    if (facts != nullptr) regions_[block] = region_of(block);
    const bool guess = optimistic || !graph.is_loop_header(block);
    for (const Value phi : function.phis(block)) {
      if (scopes_[phi] != kDivergent)
        scopes_[phi] = guess ? std::max(scopes_[phi], scope_of_phi(phi)) : kDivergent;
    }
    for (const Value value : function.body(block)) scopes_[value] = scope_of(value);
  };
  sweep_until_loops_hold(graph, visit, [&](BlockId header) { return phis_hold(header); });
}

// Whether the back edges bring nothing narrower than the header has.
bool Uniformity::phis_hold(BlockId header) const {
  for (const Value phi : function_.phis(header)) {
    if (scopes_[phi] != kDivergent && scope_of_phi(phi) > scopes_[phi]) return false;
  }
  return true;
}

// Lanes leave a loop at different times, so agreement that began inside one ends with it.
Uniformity::Scope Uniformity::scope_at(Value value, BlockId block) const {
  const Scope scope = scopes_[value];
  if (scope == kDivergent && facts_ != nullptr && facts_->at(value, block).is_constant_bool())
    return regions_[block];
  if (scope == kWholeWave || scope == kDivergent) return scope;
  const Graph& graph = function_.graph();
  return graph.dominates(scope - 1, block) && graph.loop_contains(graph[scope - 1].loop, block) ? scope
                                                                                                : kDivergent;
}

Uniformity::Scope Uniformity::region_of(BlockId block) const {
  const Graph& graph = function_.graph();
  const Scope own = block + 1;
  if (block == kEntryBlock || graph.is_loop_header(block)) return own;
  const auto edges = graph.predecessors(block);
  const Scope inherited = regions_[edges[0].from];
  const bool same_lanes = std::all_of(edges.begin(), edges.end(), [&](Graph::Edge edge) {
    const Vote vote = vote_of(function_, edge.from);
    return regions_[edge.from] == inherited && (!vote.any || agrees(vote.mask, edge.from));
  });
  if (same_lanes && graph.loop_contains(graph[inherited - 1].loop, block)) return inherited;
  return edges.size() > 1 && rejoins(block) ? regions_[graph[block].dominator] : own;
}

// Whether every lane comes here from the dominator, on the same trip.
bool Uniformity::rejoins(BlockId join) const {
  const Graph& graph = function_.graph();
  const BlockId fork = graph[join].dominator;
  if (graph[fork].loop != graph[join].loop || join - fork > kRejoinedBlocks) return false;
  for (BlockId block = fork; block < join; ++block) {
    const auto [first, second] = graph[block].successors;
    const auto stays = [&](BlockId target) { return target > fork && target <= join; };
    if (!stays(first) || (second != kNoBlock && !stays(second))) return false;
  }
  return true;
}

Uniformity::Scope Uniformity::scope_of(Value value) const {
  const ir::Inst& inst = function_[value];
  if (const auto scope = within_quads_ ? scope_in_quad(inst) : std::nullopt) return *scope;
  if (inst.is(ir::kDivergent)) return with_facts(value, kDivergent);
  if (inst.is(ir::kAcrossLanes)) return kWholeWave;
  Scope scope = kWholeWave;
  for (size_t i = 0; i < inst.args.size() && inst.args[i] && scope != kDivergent; ++i)
    scope = std::max(scope, scope_at(inst.args[i], inst.block));
  return with_facts(value, scope);
}

std::optional<Uniformity::Scope> Uniformity::scope_in_quad(const ir::Inst& inst) const {
  using ir::Op;
  if (inst.op == Op::ReadFirstLane) return scope_at(inst.args[0], inst.block);
  if (inst.is(ir::kPerQuad)) return kWholeWave;
  // A mask with its QuadAny, and a waterfall loop's key with the first lane's.
  const bool compares = inst.op == Op::Equal || inst.op == Op::NotEqual;
  for (int operand = 0; operand < 2 && (compares || inst.op == Op::LogicalOr); ++operand) {
    const ir::Inst& read = function_[inst.args[operand]];
    if (read.op == (compares ? Op::ReadFirstLane : Op::QuadAny) &&
        facts_->at(read.args[0], inst.block) == facts_->at(inst.args[1 - operand], inst.block))
      return kWholeWave;
  }
  return std::nullopt;
}

Uniformity::Scope Uniformity::scope_of_phi(Value phi) const {
  Scope scope = kWholeWave;
  for (const Value operand : function_.incoming(phi))
    scope = std::max(scope, scope_at(operand, function_[phi].block));
  scope = with_facts(phi, scope);
  if (scope != kDivergent || uses_ == nullptr) return scope;

  // Lanes that use the phi may all have come by one edge.
  const BlockId block = function_[phi].block;
  const auto edges = function_.graph().predecessors(block);
  const auto is_used = [&](Graph::Edge edge) { return uses_->is_needed(phi, edge); };
  if (std::count_if(edges.begin(), edges.end(), is_used) != 1) return scope;
  const Value only =
      function_.incoming(phi)[std::find_if(edges.begin(), edges.end(), is_used) - edges.begin()];
  return std::max(regions_[block], scope_at(only, block));
}

Uniformity::Scope Uniformity::with_facts(Value value, Scope plain) const {
  if (facts_ == nullptr || plain != kDivergent) return plain;
  const Value root = facts_->alias(value).root();
  const BlockId block = function_[value].block;
  return root == value ? plain : std::max(regions_[block], scope_at(root, block));
}

}  // namespace shaderd
