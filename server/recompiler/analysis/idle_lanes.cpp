#include "recompiler/analysis/idle_lanes.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kSummarisedBlocks = 64;

constexpr bool compares(Op op) { return op == Op::Equal || op == Op::NotEqual; }

// Nothing is known of such a value if it comes after the branch, so a proof need not record it.
constexpr bool is_opaque(Op op) {
  return !is_reducible(op) && !compares(op) && op != Op::Any && op != Op::QuadAny && op != Op::Live;
}

bool is_new_in(BlockId loop, const ir::Inst& inst) {
  return inst.block >= loop && inst.op != Op::Phi && is_opaque(inst.op);
}

// Whether the block is a loop's header, or follows one that does nothing but test whether to leave.
bool starts_each_trip(const ir::Function& function, BlockId block) {
  const Graph& graph = function.graph();
  const BlockId header = graph[block].loop;
  if (header == kNoBlock || graph[header].irreducible) return false;
  if (header == block) return true;
  for (const Value value : function.body(header)) {
    if (function[value].is(ir::kEffect | ir::kReads)) return false;
  }
  return graph[block].edge_count == 1 && graph[block].dominator == header;
}

}  // namespace

IdleLanes::IdleLanes(const ir::Function& function, LaneFacts& facts, const LaneUses& uses,
                     bool quads_stay_together)
    : function_(function),
      facts_(facts),
      uses_(uses),
      quads_stay_together_(quads_stay_together),
      unanimous_(function.graph().size()),
      last_visits_(function.graph().size()),
      summaries_(function.graph().size()) {
  trusted_.reset(function.size());
  budget_ = budget::kProofStepsPerValue * (function.size() + function.graph().size());
}

void IdleLanes::add_branch(BlockId branch, bool unanimous) {
  unanimous_[branch] = unanimous ? 1 : 0;
  if (!unanimous) unproven_.push_back(branch);
}

// Later branches go first, so that those around them can use their summaries.
BlockId IdleLanes::find_harmful_branch() {
  BlockId harmful = kNoBlock;
  while (!unproven_.empty()) {
    const BlockId branch = unproven_.back();
    unproven_.pop_back();
    const size_t earlier = oversimplified_.size();
    if (detour_is_harmless(branch)) {
      oversimplified_.resize(earlier);
    } else if (oversimplified_.size() != earlier) {
      harmful = branch;
    } else {
      oversimplified_.clear();
      return branch;
    }
  }
  return harmful;
}

void IdleLanes::start(BlockId branch) {
  branch_ = branch;
  first_change_ = ++changes_;
  rejoined_ = whole_quad_ = met_barrier_ = false;
  outcome_ = {};
  taint_end_ = 0;
  visited_.clear();
  for (Way* way : {&alone_, &dragged_}) {
    if (proof_ == 0) {
      way->values.reset(function_.size());
      way->arriving.reset(function_.size());
      way->repeated.assign(function_.graph().size(), 0);
    }
    way->ended = false;
    way->frontier.clear();
  }
  ++proof_;
}

// Where EXEC may have been clear already, the lane's two reasons to be idle may need a proof each.
bool IdleLanes::detour_is_harmless(BlockId branch) {
  summarise(branch);
  if (prove(branch, Literal::of(true))) return true;
  const Vector<Literal> masks = enclosing_masks(vote_of(function_, branch).mask, budget::kMaskDepth);
  return std::ranges::any_of(masks,
                             [&](Literal outer) { return prove(branch, outer) && prove(branch, ~outer); });
}

// The oldest unknown of a conjunction, and then the terms between that and the whole.
Vector<Literal> IdleLanes::enclosing_masks(Value mask, int depth) const {
  const Literal literal = facts_.at(mask, branch_);
  const ir::Inst& inst = function_[literal.root()];
  if (literal.is_constant_bool()) return {};
  if (depth == 0 || (inst.op != Op::LogicalAnd && inst.op != Op::LogicalOr)) return {literal};
  Vector<Literal> x = enclosing_masks(inst.args[0], depth - 1);
  Vector<Literal> y = enclosing_masks(inst.args[1], depth - 1);
  if (!y.empty() && (x.empty() || y[0].root().id <= x[0].root().id)) x.swap(y);
  if (depth != budget::kMaskDepth) x.push_back(literal);
  return x;
}

// A region that nests others would be walked again for every branch around it, so it is walked once with no
// knowledge but that its mask is clear.
void IdleLanes::summarise(BlockId branch) {
  const Graph& graph = function_.graph();
  const Vote vote = vote_of(function_, branch);
  const BlockId first = graph[branch].successors[vote.side_if_set];
  if (graph[first].edge_count != 1 || graph[first].subtree_size < kSummarisedBlocks) return;

  start(branch);
  summarising_ = vote.mask;
  whole_quad_ = true;
  auto& frontier = dragged_.frontier;
  const auto is_inside = [&](const Arrival& arrival) { return graph.dominates(first, arrival.block); };
  bool idle = take(dragged_, {0, branch, branch + 1}, vote.side_if_set);
  while (idle && !frontier.empty() && is_inside(frontier.back())) idle = step(dragged_);
  summarising_ = {};
  if (!idle || !outcome_.is_settled() || frontier.size() > 1 ||
      (!frontier.empty() && frontier[0].order != 2 * frontier[0].block))
    return;

  Summary& summary = summaries_[branch];
  summary = {true, dragged_.ended, outcome_, frontier.empty() ? kNoBlock : frontier[0].block,
             static_cast<uint32_t>(summarised_.size())};
  if (frontier.empty()) return;
  for (const Value phi : function_.phis(summary.exit)) summarised_.push_back(dragged_.arriving[phi].literal);
}

bool IdleLanes::be_dragged(const Arrival& from, uint32_t side) {
  const Summary& summary = summaries_[from.block];
  const Vote vote = summary.exists ? vote_of(function_, from.block) : Vote{};
  if (!vote.any || side != vote.side_if_set || !read(dragged_, vote.mask, from).literal.is(false))
    return take(dragged_, from, side);

  dragged_.ended |= summary.ends;
  outcome_ = {outcome_.killed || summary.outcome.killed, outcome_.survived || summary.outcome.survived,
              outcome_.exported || summary.outcome.exported};
  if (summary.exit == kNoBlock) return true;
  uint32_t index = summary.first_literal;
  for (const Value phi : function_.phis(summary.exit)) {
    const Literal literal = summarised_[index++];
    merge(dragged_.arriving[phi],
          {literal ? read(dragged_, literal.root(), from).literal.flipped_if(literal.negated()) : literal});
    --budget_;
  }
  arrive(dragged_, {2 * summary.exit, summary.exit, from.stale_before});
  return true;
}

bool IdleLanes::is_fatal(BlockId branch) {
  return prove(branch, Literal::of(true), true) && !outcome_.survived;
}

bool IdleLanes::prove(BlockId branch, Literal assumed, bool to_the_end) {
  start(branch);
  alone_.ended = to_the_end;
  whole_quad_ = assumed.is(true);
  const uint32_t side_if_set = vote_of(function_, branch).side_if_set;
  const LaneFacts::Assumption bit_is_clear(facts_, {branch, 1 - side_if_set}, assumed);
  const Arrival from{0, branch, branch + 1};
  return take(alone_, from, 1 - side_if_set) && be_dragged(from, side_if_set) && run();
}

bool IdleLanes::garbage_is_harmless(Value value, Literal when) {
  const BlockId block = function_[value].block;
  start(block);
  rejoined_ = true;
  const LaneFacts::Assumption assumption(facts_, block, when);
  set(alone_, value, {.tainted = true});
  return finish_block(alone_, function_[value].next, {0, block, block}) &&
         taint_dies(function_.graph()[block].loop);
}

bool IdleLanes::absent_lanes_are_harmless() {
  start(kEntryBlock);
  alone_.ended = true;
  dragged_.frontier.push_back({0, kEntryBlock, kEntryBlock});
  return run();
}

Literal IdleLanes::find_turn(Value read) {
  const BlockId block = function_[read].block;
  if (!starts_each_trip(function_, block)) return {};
  start(block);
  const LaneFacts::Assumption is_active(facts_, block, facts_.alias(function_[read].args[1]));
  const Literal key = at_branch(function_[read].args[0]);
  for (const Value value : function_.body(block)) {
    const ir::Inst& inst = function_[value];
    if (inst.is(ir::kEffect) || --budget_ < 0) break;
    if (!compares(inst.op) || (inst.args[0] != read && inst.args[1] != read)) continue;
    if (!meet(at_branch(inst.args[inst.args[0] == read ? 1 : 0]), key)) continue;
    const Literal turn = Literal(value).flipped_if(inst.op == Op::NotEqual);
    return trip_changes_nothing(value, turn) ? turn : Literal{};
  }
  return {};
}

bool IdleLanes::trip_changes_nothing(Value comparison, Literal turn) {
  const BlockId header = function_.graph()[branch_].loop;
  const LaneFacts::Assumption waits(facts_, branch_, ~turn);
  if (!finish_block(alone_, function_[comparison].next, {0, branch_, branch_})) return false;
  const auto& frontier = alone_.frontier;
  while (!frontier.empty() && frontier.back().block != header) {
    if (!function_.graph().loop_contains(header, frontier.back().block) || !step(alone_)) return false;
  }
  bool same = frontier.size() == 1 && !alone_.ended;
  for (const Value phi : function_.phis(header)) {
    const Known next = alone_.arriving[phi].known();
    same &= next.unused || meet(next.literal, at_branch(phi));
  }
  return same;
}

// The earliest block goes first, so that paths wait for each other where they join.
bool IdleLanes::run() {
  const auto order = [](const Way& way) {
    return way.frontier.empty() ? ~uint64_t{0}
                                : uint64_t{way.frontier.back().order} << 32 | ~way.frontier.back().block;
  };
  while (!alone_.frontier.empty() || !dragged_.frontier.empty()) {
    const bool single = alone_.frontier.size() == 1 && dragged_.frontier.size() == 1;
    if (single && order(alone_) == order(dragged_) && !alone_.ended && !dragged_.ended)
      return !outcome_.exported && taint_differences() && taint_dies();
    if (!step(order(alone_) < order(dragged_) ? alone_ : dragged_)) return false;
  }
  return outcome_.is_settled();
}

// Returns false if LaneFacts rely on a value that differs.
bool IdleLanes::taint_differences() {
  const Arrival join = alone_.frontier[0];
  bool opaque = true;
  const auto taint = [&](Value value, Slot& slot) {
    slot = {.proof = proof_, .tainted = 1};
    taint_end_ = std::max({taint_end_, join.block + 1, end_of_uses(value)});
    const ir::Inst& inst = function_[value];
    if (inst.type != ir::Type::Bool || facts_.alias(value) == Literal(value)) return;
    opaque = false;
    if (inst.op == Op::Phi || is_reducible(inst.op)) oversimplified_.push_back(value);
  };
  for (const Value phi : function_.phis(join.block)) {
    Slot& own = alone_.arriving[phi];
    own.literal = meet(own.literal, dragged_.arriving[phi].literal);
    if (!own.literal && own.unused == 0) taint(phi, own);
  }
  // Values of a loop that the wave went round again reach later blocks without a phi.
  const auto taint_if_different = [&](Value value) {
    if (end_of_uses(value) > join.block &&
        !meet(read(alone_, value, join).literal, read(dragged_, value, dragged_.frontier[0]).literal)) {
      taint(value, alone_.values[value]);
    }
  };
  for (const BlockId block : visited_) {
    if (block == join.block || !function_.graph().dominates(block, join.block)) continue;
    for (const Value phi : function_.phis(block)) taint_if_different(phi);
    for (const Value value : function_.body(block)) taint_if_different(value);
  }
  return opaque;
}

// From here the lane runs by itself. Later detours have proofs of their own, and so has the next trip of
// `loop`, in which the taint began.
bool IdleLanes::taint_dies(BlockId loop) {
  const Graph& graph = function_.graph();
  rejoined_ = true;
  while (!alone_.frontier.empty()) {
    const auto may_see_taint = [&](const Arrival& arrival) { return arrival.block < taint_end_; };
    if (std::none_of(alone_.frontier.begin(), alone_.frontier.end(), may_see_taint)) break;
    const BlockId next = alone_.frontier.back().block;
    if (next == loop && !graph[loop].irreducible && !carries_taint(loop)) {
      alone_.frontier.pop_back();
      continue;
    }
    if (next == loop || !graph.loop_contains(loop, next)) loop = kNoBlock;
    if (!step(alone_)) return false;
  }
  return true;
}

bool IdleLanes::carries_taint(BlockId header) const {
  for (const Value phi : function_.phis(header)) {
    if (alone_.arriving[phi].tainted != 0) return true;
  }
  return false;
}

BlockId IdleLanes::end_of_uses(Value value) const {
  const Graph& graph = function_.graph();
  if (!uses_.is_needed(value)) return 0;
  // A use in a loop comes round again, unless the definition does too.
  BlockId end = uses_.last_use(value) + 1;
  for (BlockId loop = graph[end - 1].loop; !graph.loop_contains(loop, function_[value].block);
       loop = graph[loop].outer_loop) {
    end = graph[loop].loop_end;
  }
  return end;
}

bool IdleLanes::step(Way& way) {
  const Arrival at = way.frontier.back();
  way.frontier.pop_back();
  if (--budget_ < 0) return false;
  if (std::exchange(last_visits_[at.block], proof_) != proof_) visited_.push_back(at.block);
  for (const Value phi : function_.phis(at.block)) set(way, phi, way.arriving[phi].known());
  return finish_block(way, function_.block(at.block).first, at);
}

bool IdleLanes::finish_block(Way& way, Value first, const Arrival& at) {
  for (const Value value : ir::Function::List(function_, first)) {
    if (function_[value].is(ir::kEffect | ir::kAcrossLanes | ir::kQuad) && !is_harmless(way, value, at)) {
      met_barrier_ = function_[value].op == Op::GroupBarrier;
      return false;
    }
    if (rejoined_ || at.block <= branch_ || !is_opaque(function_[value].op)) {
      set(way, value, evaluate(way, value, at));
    } else {
      --budget_;
    }
  }

  const Graph::Block& block = function_.graph()[at.block];
  if (block.successors[0] == kNoBlock) way.ended = true;
  if (!block.branches()) return block.successors[0] == kNoBlock || take(way, at, 0);
  const auto [condition, tainted, unused] = read(way, function_.block(at.block).condition, at);
  if (unanimous_[at.block] != 0 && !rejoined_ &&
      !read(way, vote_of(function_, at.block).mask, at).literal.is(false)) {
    add_branch(at.block, false);
  }
  const auto go = [&](uint32_t side) { return way.dragged ? be_dragged(at, side) : take(way, at, side); };
  return !tainted && (condition.is(false) || go(0)) && (condition.is(true) || go(1));
}

bool IdleLanes::is_harmless(const Way& way, Value value, const Arrival& at) {
  const ir::Inst& inst = function_[value];
  const auto is_clear = [&](Value mask) { return read(way, mask, at).literal.is(false); };
  // Lanes that the group lacks hold up no barrier.
  if (inst.op == Op::GroupBarrier && branch_ == kEntryBlock && !rejoined_) return true;
  if (inst.op == Op::MemoryFence || (inst.is(ir::kPredicated) && is_clear(inst.args[0]))) return true;
  const bool shows_its_quad = inst.is(ir::kQuad) && rejoined_ && uses_.is_needed(value);
  if (!inst.is(ir::kEffect) && trusted_[value] == 0 && !shows_its_quad) return true;
  if (rejoined_)
    return std::none_of(inst.args.begin(), inst.args.end(),
                        [&](Value arg) { return read(way, arg, at).tainted; });
  // is_fatal() has shown that a detour kills no lane.
  if (inst.op == Op::Demote) return true;
  // A pixel that is killed on both ways may export what it likes.
  if (inst.op == Op::ExportPixel) return outcome_.exported = true;
  if (inst.op == Op::EndPixel) {
    const Literal survives = read(way, inst.args[0], at).literal;
    outcome_.killed |= !survives.is(true);
    outcome_.survived |= !survives.is(false);
    return true;
  }
  return !inst.is(ir::kEffect) && is_clear(inst.args[inst.op == Op::ReadFirstLane ? 1 : 0]);
}

bool IdleLanes::take(Way& way, const Arrival& from, uint32_t side) {
  const Graph& graph = function_.graph();
  const BlockId target = graph[from.block].successors[side];
  const bool back = target <= from.block;

  // A loop that this way has entered by its header has been walked with all that its phis hold.
  const bool is_ahead = target > branch_ && !rejoined_ && !graph[target].irreducible;
  // A loop with several entries can learn something anywhere, and not only at its header.
  bool changed = false;
  if (back && !is_ahead) {
    const uint32_t before = std::exchange(way.repeated[target], changes_);
    changed = before < first_change_ || (graph[target].irreducible && before != changes_);
  }
  // Forgetting at once what a trip will surely change spares a second walk.
  const bool goes_round = way.dragged && is_ahead && !back && graph.is_loop_header(target);
  for (const Value phi : function_.phis(target)) {
    const auto operands = function_.incoming(phi);
    const bool changes = goes_round && is_new_in(target, function_[operands.back()]);
    Known known = changes ? Known{} : read(way, operands[graph[from.block].slots[side]], from);
    known.unused = !uses_.is_needed(phi, {from.block, side});
    known.tainted &= !known.unused;
    changed |= merge(way.arriving[phi], known);
    if (known.tainted) taint_end_ = std::max(taint_end_, target + 1);
  }
  if (back && !changed) return true;

  // A back edge waits for the rest of its loop.
  arrive(way, {back ? 2 * graph[target].loop_end - 1 : 2 * target, target,
               std::min(from.stale_before, back ? target : kNoBlock)});
  return true;
}

void IdleLanes::arrive(Way& way, const Arrival& arrival) {
  // An inner loop goes before an outer one that ends with it.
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
}

// An earlier detour may have left anything in a value that the lane does not need.
Literal IdleLanes::at_branch(Value value, int depth) const {
  if (function_.is_constant(value)) return Literal(value);
  if (summarising_) {
    const ir::Inst& mask = function_[summarising_];
    if (mask.op == Op::LogicalNot && value == mask.args[0]) return Literal::of(true);
    // A mask that has been widened to its quads holds the mask itself.
    const bool is_part = mask.op == Op::LogicalOr && (value == mask.args[0] || value == mask.args[1]);
    return value == summarising_ || is_part ? Literal::of(false) : Literal(value);
  }
  const auto operand = [&](Value arg) { return at_branch(arg, depth - 1); };
  if (!uses_.is_needed(value)) {
    const ir::Inst& inst = function_[value];
    if (depth == 0) return {};
    // A vote that only branches test is open, unless the lane's own bit decides it.
    return inst.op == Op::Any && operand(inst.args[0]).is(true) ? Literal::of(true) : reduce(inst, operand);
  }

  const Literal known = facts_.at(value, branch_);
  const ir::Inst& root = function_[known.root()];
  if (depth == 0) return known;
  // What this proof assumes may simplify it further.
  const Literal reduced = root.op == Op::Phi ? through_gate(known.root(), depth - 1) : reduce(root, operand);
  return reduced ? reduced.flipped_if(known.negated()) : known;
}

// The operand that a phi must have taken, if it is known which way the branch above it went.
Literal IdleLanes::through_gate(Value phi, int depth) const {
  const Graph& graph = function_.graph();
  const BlockId join = function_[phi].block;
  const Literal gate = facts_.gate(join);
  const auto edges = graph.predecessors(join);
  if (!gate || edges.size() > budget::kGatedEdges) return {};
  const Literal outcome = facts_.at(gate.root(), branch_).flipped_if(gate.negated());
  if (!outcome.is_constant_bool()) return {};
  std::optional<Literal> taken;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (facts_.gate_on(edges[slot]) == ~outcome || !facts_.can_take(edges[slot])) continue;
    const Literal operand =
        uses_.is_needed(phi, edges[slot]) ? at_branch(function_.incoming(phi)[slot], depth) : Literal{};
    taken = meet(taken.value_or(operand), operand);
  }
  return taken && graph.dominates(function_[taken->root()].block, join) ? *taken : Literal{};
}

inline IdleLanes::Known IdleLanes::read(const Way& way, Value value, const Arrival& at) const {
  const Slot& slot = way.values[value];
  if (rejoined_ || function_[value].block <= branch_) return read_older(slot, value, at);
  return slot.proof == proof_ ? slot.known() : Known{};
}

// The value may be from before the branch, or before the ways met.
IdleLanes::Known IdleLanes::read_older(const Slot& slot, Value value, const Arrival& at) const {
  // The facts are of what a lane computes by itself, which a tainted value need not be.
  if (rejoined_ && (slot.proof != proof_ || slot.tainted == 0)) {
    if (const Literal always = facts_.on_every_visit(value, at.block); always.is_constant_bool())
      return {always};
  }
  const BlockId home = function_[value].block;
  if (slot.proof != proof_) return home > branch_ ? Known{} : Known{at_branch(value)};
  const bool maybe_stale = home < at.stale_before && function_.graph().dominates(home, branch_);
  return maybe_stale ? Known{meet(slot.literal, at_branch(value)), slot.tainted != 0} : slot.known();
}

IdleLanes::Known IdleLanes::evaluate(const Way& way, Value value, const Arrival& at) const {
  const ir::Inst& inst = function_[value];
  if (inst.op == Op::LanePresent) return {Literal::of(false)};
  if (inst.op == Op::Live) return {Literal::of(true)};
  if (inst.op == Op::Any) {
    const Known own = read(way, inst.args[0], at);
    return !way.dragged || own.literal.is(true) ? own : Known{};
  }
  if (inst.op == Op::QuadAny && quads_stay_together_ && whole_quad_ && !rejoined_ &&
      read(way, inst.args[0], at).literal.is(false))
    return {Literal::of(false)};
  bool tainted = false;
  const auto operand = [&](Value arg) {
    const Known known = read(way, arg, at);
    tainted |= known.tainted;
    return known.literal;
  };
  if (is_reducible(inst.op)) {
    if (const Literal reduced = reduce(inst, operand)) return {reduced};
  } else if (compares(inst.op)) {
    // LLVM keeps some masks as 0 or -1 in a VGPR.
    const ir::Inst& x = function_[operand(inst.args[0]).root()];
    const ir::Inst& y = function_[operand(inst.args[1]).root()];
    if (x.op == Op::Constant && y.op == Op::Constant)
      return {Literal::of((x.imm == y.imm) == (inst.op == Op::Equal))};
  } else if (rejoined_) {
    for (size_t i = 0; i < inst.args.size() && inst.args[i]; ++i) operand(inst.args[i]);
  }
  return !tainted && is_unchanged(way, inst, at) ? Known{at_branch(value)} : Known{.tainted = tainted};
}

// Whether this is the same operation on the same operands as before the branch.
bool IdleLanes::is_unchanged(const Way& way, const ir::Inst& inst, const Arrival& at) const {
  if (inst.block > branch_ || inst.is(ir::kReads | ir::kEffect | ir::kAcrossLanes | ir::kQuad)) return false;
  return function_.graph().dominates(inst.block, branch_) &&
         std::all_of(inst.args.begin(), inst.args.end(),
                     [&](Value arg) { return !arg || meet(read(way, arg, at).literal, at_branch(arg)); });
}

inline bool IdleLanes::merge(Slot& slot, Known known) {
  if (slot.proof == proof_) {
    const Known old = slot.known();
    known = {meet(old.literal, known.literal), old.tainted || known.tainted, old.unused && known.unused};
    if (known == old) return false;
  }
  slot = {proof_, known.tainted, known.unused, known.literal};
  ++changes_;
  return true;
}

inline void IdleLanes::set(Way& way, Value value, Known known) {
  --budget_;

  merge(way.values[value], known);
  if (known.tainted) taint_end_ = std::max(taint_end_, end_of_uses(value));
}

}  // namespace shaderd
