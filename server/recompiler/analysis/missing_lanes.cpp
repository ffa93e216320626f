#include "recompiler/analysis/missing_lanes.h"

#include <algorithm>

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/cfg/sweep.h"
#include "recompiler/ir/memory.h"

namespace shaderd {

using ir::Op;
using ir::Value;

MissingLane::MissingLane(const ir::Function& function, Kind kind, Value start)
    : function_(function), kind_(kind), start_(start) {
  truths_.reset(function.size());
  varies_.reset(function.size());
  truths_[ir::kFalse] = Literal::of(false);
  truths_[ir::kTrue] = Literal::of(true);
  sweep_until_loops_hold(
      function.graph(), [&](BlockId block, bool optimistic) { visit(block, optimistic); },
      [&](BlockId header) { return phis_hold(header); });
}

void MissingLane::visit(BlockId block, bool optimistic) {
  const Graph& graph = function_.graph();
  const auto edges = graph.predecessors(block);
  const bool may_guess = !graph[block].irreducible && (optimistic || !graph.is_loop_header(block));
  for (const Value phi : function_.phis(block)) {
    std::optional<Literal> common;
    for (size_t slot = 0; may_guess && varies_[phi] == 0 && slot < edges.size(); ++slot) {
      const Literal arriving = truths_[function_.incoming(phi)[slot]];
      if (edges[slot].from < block && function_.can_take(edges[slot]))
        common = meet(common.value_or(arriving), arriving);
    }
    truths_[phi] = common.value_or(Literal{});
  }
  for (const Value value : function_.body(block)) {
    if (function_[value].type == ir::Type::Bool)
      truths_[value] = value == start_ ? Literal::of(false) : truth_of(function_[value]);
  }
}

Literal MissingLane::truth_of(const ir::Inst& inst) const {
  switch (inst.op) {
  case Op::Covered: return Literal::of(false);
  case Op::Launched: return Literal::of(kind_ == Kind::Helper);
  case Op::Live: return truths_[inst.args[0]];
  case Op::QuadAny: return kind_ == Kind::Unlaunched ? truths_[inst.args[0]] : Literal{};
  default: return reduce(inst, [&](Value operand) { return truths_[operand]; });
  }
}

bool MissingLane::phis_hold(BlockId header) {
  bool hold = true;
  for (const Value phi : function_.phis(header)) {
    for (const Value operand : function_.incoming(phi)) {
      if (operand && truths_[phi] && truths_[operand] != truths_[phi]) varies_[phi] = 1, hold = false;
    }
  }
  return hold;
}

namespace {

bool may_write(const ir::Function& function, const MissingLane& lane, bool lds_counts) {
  const auto writes = [&](const ir::Inst& inst) {
    return inst.is(ir::kEffect) && inst.is(ir::kGlobal | ir::kShared) && !lane.is_outside(inst.args[0]) &&
           (lds_counts || !is_in_lds(function, inst));
  };
  return !function.find_all(writes).empty();
}

}  // namespace

bool empty_wave_may_write(const ir::Function& function, Value starting_lanes) {
  return may_write(function, MissingLane(function, MissingLane::Kind::Unlaunched, starting_lanes), true);
}

bool helper_may_write(const ir::Function& function) {
  return may_write(function, MissingLane(function, MissingLane::Kind::Helper), false);
}

bool needs_unlaunched_pixels(const ir::Function& function, std::span<const Value> moving_lanes) {
  const auto names_its_lane = [&](const ir::Inst& inst) {
    return inst.op == Op::ReadLane && function.is_constant(inst.args[1]);
  };
  if (!function.find_all(names_its_lane).empty()) return true;
  if (moving_lanes.empty()) return false;
  const MissingLane unlaunched(function, MissingLane::Kind::Unlaunched);
  return std::ranges::any_of(moving_lanes, [&](Value lanes) {
    return function[lanes].op != Op::None && !unlaunched.is_outside(lanes);
  });
}

// A vertex shader starts with all of EXEC set, and narrows it by a count.
bool needs_unlaunched_vertices(const ir::Function& function, std::span<const Value> moving_lanes) {
  return std::ranges::any_of(
      moving_lanes, [&](Value lanes) { return implies(function, Literal::of(true), Literal(lanes)); });
}

}  // namespace shaderd
