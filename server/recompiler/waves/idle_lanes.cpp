#include "recompiler/waves/idle_lanes.h"

#include <algorithm>
#include <utility>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Each level of nesting walks its inside once more, and each loop a few times.
constexpr int64_t kStepsPerValue = 48;

}  // namespace

void IdleLanes::begin(const ir::Function& function, LaneFacts& facts, const LaneUses& uses,
                      const ir::ValueMap<uint8_t>& trusted) {
  function_ = &function;
  facts_ = &facts;
  uses_ = &uses;
  trusted_ = &trusted;
  proof_ = 0;
  budget_ = kStepsPerValue * (function.size() + function.graph().size());
}

void IdleLanes::start(BlockId branch) {
  branch_ = branch;
  for (Way* way : {&alone_, &dragged_}) {
    if (proof_ == 0) {
      way->values.reset(function_->size());
      way->arriving.reset(function_->size());
      way->repeated.assign(function_->graph().size(), 0);
    }
    way->ended = false;
    way->frontier.clear();
    way->computed.clear();
  }
  ++proof_;
}

bool IdleLanes::detour_is_harmless(BlockId branch) {
  start(branch);
  const uint32_t side_if_set = vote_of(*function_, branch).side_if_set;
  const LaneFacts::OnEdge bit_is_clear(*facts_, {branch, 1 - side_if_set});
  const Arrival from{0, branch, branch + 1};
  return take(alone_, from, 1 - side_if_set) && take(dragged_, from, side_if_set) && run();
}

bool IdleLanes::absent_lanes_are_harmless() {
  start(kEntryBlock);
  alone_.ended = true;
  dragged_.frontier.push_back({0, kEntryBlock, kEntryBlock});
  return run();
}

// The earliest block goes first, so that paths wait for each other where they join.
bool IdleLanes::run() {
  const auto order = [](const Way& way) {
    return way.frontier.empty() ? ~uint64_t{0}
                                : uint64_t{way.frontier.back().order} << 32 | ~way.frontier.back().block;
  };
  while (!alone_.frontier.empty() || !dragged_.frontier.empty()) {
    const bool single = alone_.frontier.size() == 1 && dragged_.frontier.size() == 1;
    if (single && order(alone_) == order(dragged_) && !alone_.ended && !dragged_.ended) return ways_agree();
    if (budget_ < 0 || !step(order(alone_) < order(dragged_) ? alone_ : dragged_)) return false;
  }
  return true;
}

bool IdleLanes::step(Way& way) {
  const ir::Function& function = *function_;
  const Arrival at = way.frontier.back();
  way.frontier.pop_back();
  --budget_;
  for (const Value phi : function.phis(at.block)) {
    set(way, phi, way.arriving[phi].literal);
  }
  for (const Value value : function.body(at.block)) {
    const ir::Inst& inst = function[value];
    if (inst.is(ir::kEffect | ir::kAcrossLanes) && !is_idle_in(way, value, at)) return false;
    set(way, value, evaluate(way, value, at));
  }

  const Graph::Block& block = function.graph()[at.block];
  if (block.successors[0] == kNoBlock) way.ended = true;
  if (!block.branches()) return block.successors[0] == kNoBlock || take(way, at, 0);
  const Literal condition = read(way, function.block(at.block).condition, at);
  return (condition.is(false) || take(way, at, 0)) && (condition.is(true) || take(way, at, 1));
}

bool IdleLanes::is_idle_in(const Way& way, Value value, const Arrival& at) const {
  const ir::Inst& inst = (*function_)[value];
  if (inst.is(ir::kEffect))
    return inst.op == Op::MemoryFence || (inst.is(ir::kPredicated) && read(way, inst.args[0], at).is(false));
  return (*trusted_)[value] == 0 || read(way, inst.args[inst.op == Op::ReadFirstLane ? 1 : 0], at).is(false);
}

bool IdleLanes::take(Way& way, const Arrival& from, uint32_t side) {
  const Graph& graph = function_->graph();
  const BlockId target = graph[from.block].successors[side];
  const bool back = target <= from.block;
  if (back && graph[target].irreducible) return false;

  bool changed = back && std::exchange(way.repeated[target], proof_) != proof_;
  for (const Value phi : function_->phis(target)) {
    changed |=
        merge(way.arriving[phi], read(way, function_->incoming(phi)[graph[from.block].slots[side]], from));
  }
  if (back && !changed) return true;

  // A back edge waits for the rest of its loop, and an inner loop goes before an outer one.
  const Arrival arrival{back ? 2 * graph[target].loop_end - 1 : 2 * target, target,
                        std::min(from.stale_before, back ? target : kNoBlock)};
  const auto later = [](const Arrival& x, const Arrival& y) {
    return x.order != y.order ? x.order > y.order : x.block < y.block;
  };
  const auto place = std::lower_bound(way.frontier.begin(), way.frontier.end(), arrival, later);
  budget_ -= (way.frontier.end() - place) / 16;
  if (place != way.frontier.end() && !later(arrival, *place)) {
    place->stale_before = std::max(place->stale_before, arrival.stale_before);
  } else {
    way.frontier.insert(place, arrival);
  }
  return true;
}

bool IdleLanes::ways_agree() const {
  const Graph& graph = function_->graph();
  const BlockId join = alone_.frontier[0].block;
  for (const Value phi : function_->phis(join)) {
    if (uses_->is_needed(phi) && !meet(alone_.arriving[phi].literal, dragged_.arriving[phi].literal))
      return false;
  }
  // Values of a loop that the wave went round again reach later blocks without a phi.
  const auto differs = [&](Value value) {
    const BlockId home = (*function_)[value].block;
    if (home == join || !graph.dominates(home, join) || !uses_->is_needed(value)) return false;
    BlockId earliest_use = join;
    for (BlockId loop = graph[join].loop; !graph.loop_contains(loop, home); loop = graph[loop].outer_loop)
      earliest_use = loop;
    return uses_->last_use(value) >= earliest_use &&
           !meet(read(alone_, value, alone_.frontier[0]), read(dragged_, value, dragged_.frontier[0]));
  };
  return std::none_of(alone_.computed.begin(), alone_.computed.end(), differs) &&
         std::none_of(dragged_.computed.begin(), dragged_.computed.end(), differs);
}

// An earlier detour may have left anything in a value that the lane does not need.
Literal IdleLanes::at_branch(Value value) const {
  return uses_->is_needed(value) || function_->is_constant(value) ? facts_->at(value, branch_) : Literal{};
}

Literal IdleLanes::read(const Way& way, Value value, const Arrival& at) const {
  const Slot& slot = way.values[value];
  if (slot.proof != proof_) return at_branch(value);
  const BlockId home = (*function_)[value].block;
  const bool maybe_stale = home < at.stale_before && function_->graph().dominates(home, branch_);
  return maybe_stale ? meet(slot.literal, at_branch(value)) : slot.literal;
}

Literal IdleLanes::evaluate(const Way& way, Value value, const Arrival& at) const {
  const ir::Inst& inst = (*function_)[value];
  const auto operand = [&](Value arg) { return read(way, arg, at); };
  if (inst.op == Op::LanePresent) return Literal::of(false);
  if (inst.op == Op::Any) {
    const Literal own = operand(inst.args[0]);
    return !way.dragged || own.is(true) ? own : Literal{};
  }
  if (const Literal reduced = reduce(inst, operand)) return reduced;

  // The same operation on the same operands as before the branch.
  if (inst.block > branch_ || inst.is(ir::kReads | ir::kEffect | ir::kAcrossLanes)) return {};
  if (!function_->graph().dominates(inst.block, branch_)) return {};
  for (const Value arg : inst.args) {
    if (arg && !meet(operand(arg), at_branch(arg))) return {};
  }
  return at_branch(value);
}

bool IdleLanes::merge(Slot& slot, Literal literal) const {
  const Slot merged{proof_, slot.proof == proof_ ? meet(slot.literal, literal) : literal};
  const bool changed = slot.proof != proof_ || slot.literal != merged.literal;
  slot = merged;
  return changed;
}

void IdleLanes::set(Way& way, Value value, Literal literal) {
  --budget_;
  if (way.values[value].proof != proof_) way.computed.push_back(value);
  merge(way.values[value], literal);
}

}  // namespace shaderd
