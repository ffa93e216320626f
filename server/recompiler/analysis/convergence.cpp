#include "recompiler/analysis/convergence.h"

#include <algorithm>

#include "recompiler/cfg/sweep.h"

namespace shaderd {

using ir::Op;
using ir::Value;

namespace {

// Adds each block that `for_each_next` leads to from those that are marked.
void spread(Vector<bool>& marked, auto for_each_next) {
  Vector<BlockId> waiting;
  for (BlockId block = 0; block < marked.size(); ++block) {
    if (marked[block]) waiting.push_back(block);
  }
  while (!waiting.empty()) {
    const BlockId block = waiting.back();
    waiting.pop_back();
    for_each_next(block, [&](BlockId next) {
      if (!marked[next]) waiting.push_back(next);
      marked[next] = true;
    });
  }
}

Vector<bool> blocks_past_barriers(const ir::Function& function, std::span<const Value> barriers) {
  Vector<bool> blocks(function.graph().size());
  for (const Value barrier : barriers) blocks[function[barrier].block] = true;
  spread(blocks, [&](BlockId block, auto mark) {
    for (const Graph::Edge edge : function.graph().predecessors(block)) {
      if (function.can_take(edge)) mark(edge.from);
    }
  });
  blocks.flip();
  return blocks;
}

bool stores_after_exit(const ir::Function& function, const Convergence& waves,
                       const Vector<bool>& past_barriers) {
  Vector<bool> after_exit(past_barriers.size());
  for (BlockId block = 0; block < after_exit.size(); ++block) {
    const auto is_past = [&](BlockId next) { return next == kNoBlock || past_barriers[next]; };
    const auto [first, second] = function.graph()[block].successors;
    if (!waves.may_part_at(block) || (is_past(first) && is_past(second))) continue;
    function.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId next) {
      after_exit[next] = after_exit[next] || is_past(next);
    });
  }
  spread(after_exit, [&](BlockId block, auto mark) {
    function.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId next) { mark(next); });
  });
  const auto is_late_store = [&](const ir::Inst& inst) {
    return inst.is(ir::kGlobal) && inst.is(ir::kEffect) && after_exit[inst.block];
  };
  return !function.find_all(is_late_store).empty();
}

}  // namespace

Convergence::Convergence(const ir::Function& function, Members members, Vector<bool> is_way_out)
    : function_(function),
      members_(members),
      is_way_out_(std::move(is_way_out)),
      meetings_(function.graph().size() + 1, kEntryBlock) {
  is_way_out_.resize(function.graph().size());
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

  const auto leaves = [&](BlockId next) { return next != kNoBlock && is_way_out_[next]; };
  if (!may_part_at(block) || is_way_out_[block]) return;
  if (is_converged(block) && std::ranges::any_of(graph[block].successors, leaves)) return;
  if (graph[block].successors[0] == kNoBlock) part(block + 1, kNoBlock);
  function_.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId target) {
    if (leaves(target)) return;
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

BarrierFlow find_barrier_flow(const ir::Function& function) {
  const Vector<Value> barriers = function.find_all(Op::GroupBarrier);
  const auto all_meet = [&](const Convergence& waves) {
    return std::ranges::all_of(barriers,
                               [&](Value barrier) { return waves.is_converged(function[barrier].block); });
  };
  if (all_meet({function, Convergence::Members::Waves})) return BarrierFlow::Converged;
  const Vector<bool> past_barriers = blocks_past_barriers(function, barriers);
  const Convergence remaining(function, Convergence::Members::Waves, past_barriers);
  if (!all_meet(remaining)) return BarrierFlow::Divergent;
  return stores_after_exit(function, remaining, past_barriers) ? BarrierFlow::ExitsAfterStores
                                                               : BarrierFlow::EarlyExits;
}

}  // namespace shaderd
