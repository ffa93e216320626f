#include "recompiler/analysis/convergence.h"

#include <algorithm>

#include "recompiler/cfg/sweep.h"

namespace shaderd {

using ir::Op;
using ir::Value;

Convergence::Convergence(const ir::Function& function, Members members)
    : function_(function), members_(members), meetings_(function.graph().size() + 1, kEntryBlock) {
  differs_.reset(function.size());
  sweep_until_loops_hold(
      function.graph(), [&](BlockId block, bool optimistic) { visit(block, optimistic); },
      [&](BlockId header) { return !spread_to_phis(header) && meetings_[header + 1] >= meetings_[header]; });
}

void Convergence::visit(BlockId block, bool optimistic) {
  const Graph& graph = function_.graph();
  const auto part = [&](BlockId from, BlockId until) { meetings_[from] = std::max(meetings_[from], until); };
  if (!optimistic && graph.is_loop_header(block)) part(block, graph[block].loop_end);
  part(block + 1, meetings_[block]);
  if (!function_.block(block).reachable) return;

  spread_to_phis(block);
  for (const Value value : function_.body(block))
    differs_[value] = is_members_own(function_[value]) || any_differs(function_[value].args) ? 1 : 0;

  if (is_converged(block) && differs_[function_.block(block).condition] == 0) return;
  if (graph[block].successors[0] == kNoBlock) part(block + 1, kNoBlock);
  function_.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId target) {
    // Members that go round a loop by themselves are apart throughout it.
    if (target <= block) part(target, graph[target].loop_end);
    part(block + 1, target <= block ? graph[target].loop_end : target);
  });
}

bool Convergence::spread_to_phis(BlockId block) {
  bool spread = false;
  for (const Value phi : function_.phis(block)) {
    if (differs_[phi] == 0 && (block <= meetings_[block] || any_differs(function_.incoming(phi))))
      differs_[phi] = spread = true;
  }
  return spread;
}

bool Convergence::is_members_own(const ir::Inst& inst) const {
  if (inst.op == Op::WaveIndex) return true;
  if (members_ == Members::Lanes) return inst.is(ir::kDivergent | ir::kReads);
  return inst.op == Op::LocalIndex || inst.op == Op::LocalId || inst.op == Op::LanePresent ||
         inst.op == Op::Clock || (inst.is(ir::kReads) && inst.is(ir::kDivergent | ir::kEffect));
}

bool Convergence::any_differs(std::span<const Value> values) const {
  return std::any_of(values.begin(), values.end(), [&](Value value) { return differs_[value] != 0; });
}

// Blocks are in order, so that is unless an earlier block leads past it or ends the shader.
Vector<bool> unavoidable_blocks(const ir::Function& function) {
  Vector<bool> unavoidable(function.graph().size());
  for (BlockId block = 0, furthest = kEntryBlock; block < unavoidable.size(); ++block) {
    unavoidable[block] = furthest <= block;
    if (function.block(block).reachable && function.graph()[block].successors[0] == kNoBlock) break;
    function.for_each_exit(
        block, [&](Graph::Edge /*edge*/, BlockId target) { furthest = std::max(furthest, target); });
  }
  return unavoidable;
}

bool has_divergent_barrier(const ir::Function& function) {
  const Convergence waves(function, Convergence::Members::Waves);
  return std::ranges::any_of(function.find_all(Op::GroupBarrier),
                             [&](Value barrier) { return !waves.is_converged(function[barrier].block); });
}

}  // namespace shaderd
