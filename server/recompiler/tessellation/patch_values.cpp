#include "recompiler/tessellation/patch_values.h"

#include <algorithm>
#include <functional>

#include "recompiler/ir/fold.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Lane = PatchValues::Lane;

// The width of v1's field.
constexpr uint32_t kPatchBits = 0xff;
// Past this many, the rest of a program is taken to be unknown, which is always safe.
constexpr size_t kMostLaneValues = 1 << 20;

constexpr Lane fixed(uint32_t bits) { return {bits, 0, true}; }

// v1 holds both the patch and the control point, so fields have to be told apart.
uint32_t varying_bits(Op op, const std::array<Lane, 4>& operands) {
  const auto& [x, y, z, w] = operands;
  const uint32_t others = y.varying | z.varying | w.varying;
  if (op == Op::Or || (x.varying | others) == 0) return x.varying | others;
  const bool moves_bits = op == Op::And || op == Op::UField || op == Op::ShiftLeft || op == Op::ShiftRight;
  return moves_bits && others == 0 ? ir::evaluate(op, {x.varying, y.bits, z.bits}).value_or(~0U) : ~0U;
}

bool in_every_lane(const PatchValues& values, Value value, auto holds) {
  for (uint32_t lane = 0; lane < values.lanes(); ++lane) {
    const Lane known = values.at(value, lane);
    if (!known.is_fixed() || !holds(known.bits, lane)) return false;
  }
  return true;
}

}  // namespace

void PatchValues::find(const ir::Function& function) {
  function_ = &function;
  const Graph& graph = function.graph();
  facts_.reset(function.size());
  tables_.assign(lanes_, {});
  reachable_.assign(graph.size(), false);
  for (BlockId block = 0; block < graph.size(); ++block) {
    const auto edges = graph.predecessors(block);
    const bool entered = graph[block].irreducible ||
                         std::any_of(edges.begin(), edges.end(), [&](auto edge) { return can_take(edge); });
    reachable_[block] = block == kEntryBlock || (entered && function.block(block).reachable);
    if (!reachable_[block]) continue;
    for (const Value phi : function.phis(block)) facts_[phi] = join(phi);
    for (const Value value : function.body(block)) facts_[value] = compute(function[value]);
  }
}

bool PatchValues::can_take(Graph::Edge edge) const {
  if (!reachable_[edge.from]) return false;
  const Value condition = function_->block(edge.from).condition;
  return !condition || constant(condition) != edge.side;
}

PatchValues::Facts PatchValues::join(Value phi) {
  const Graph& graph = function_->graph();
  const BlockId block = (*function_)[phi].block;
  const auto edges = graph.predecessors(block);
  bool agree = !graph.is_loop_header(block) && !graph[block].irreducible;
  Facts facts;
  Value only;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (!can_take(edges[slot])) continue;
    const Value operand = function_->incoming(phi)[slot];
    facts.depends_on_patch |= depends_on_patch(operand);
    agree &= !only || operand == only;
    only = operand;
  }
  if (!agree) return facts;
  facts.table = facts_[only].table;
  if (function_->is_constant(only)) {
    facts.table = static_cast<uint32_t>(tables_.size());
    tables_.resize(tables_.size() + lanes_, at(only, 0));
  }
  return facts;
}

bool PatchValues::may_be_known(const ir::Inst& inst) const {
  if ((inst.type != Type::Word && inst.type != Type::Bool) || tables_.size() > kMostLaneValues) return false;
  const auto is_open = [&](Value value) {
    return value && facts_[value].table == 0 && !function_->is_constant(value);
  };
  switch (inst.op) {
  case Op::PatchInGroup: return true;
  case Op::Select: return !is_open(inst.args[0]);
  case Op::LogicalAnd:
  case Op::LogicalOr:
  case Op::LaneBit: return !is_open(inst.args[0]) || !is_open(inst.args[1]);
  default: return std::none_of(inst.args.begin(), inst.args.end(), is_open);
  }
}

PatchValues::Facts PatchValues::compute(const ir::Inst& inst) {
  Facts facts{.depends_on_patch = inst.op == Op::PatchInGroup};
  // What is loaded from a patch's own address need not be its own.
  for (const Value operand : inst.args)
    facts.depends_on_patch |= depends_on_patch(operand) && !inst.is(ir::kReads);
  if (!may_be_known(inst)) return facts;

  const size_t table = tables_.size();
  const bool votes = inst.op == Op::Ballot || inst.op == Op::Any;
  if (votes) tables_.resize(table + lanes_, vote(inst));
  for (uint32_t lane = 0; !votes && lane < lanes_; ++lane) tables_.push_back(compute(inst, lane));
  const auto made = std::span(tables_).subspan(table);
  facts.depends_on_patch &= !std::all_of(made.begin(), made.end(), std::mem_fn(&Lane::is_fixed));
  if (std::any_of(made.begin(), made.end(), std::mem_fn(&Lane::known))) {
    facts.table = static_cast<uint32_t>(table);
  } else {
    tables_.resize(table);
  }
  return facts;
}

Lane PatchValues::compute(const ir::Inst& inst, uint32_t lane) const {
  std::array<Lane, 4> operands{};
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = inst.args[i] ? at(inst.args[i], lane) : fixed(0);
  const auto& [x, y, z, w] = operands;
  switch (inst.op) {
  case Op::LaneId: return fixed(lane);
  case Op::PatchInGroup: return {0, kPatchBits, true};
  case Op::LaneBit: {
    const Lane& word = lane < 32 ? x : y;
    return word.is_fixed() ? fixed(word.bits >> lane % 32 & 1) : Lane{};
  }
  case Op::Select:
    if (x.is_fixed()) return x.bits != 0 ? y : z;
    break;
  case Op::LogicalAnd:
  case Op::LogicalOr:
    for (const Lane& operand : {x, y}) {
      if (operand.is_fixed() && (operand.bits != 0) == (inst.op == Op::LogicalOr)) return operand;
    }
    break;
  default: break;
  }
  if (!x.known || !y.known || !z.known || !w.known) return {};
  const auto bits = ir::evaluate(inst.op, {x.bits, y.bits, z.bits, w.bits});
  return bits ? Lane{*bits, varying_bits(inst.op, operands), true} : Lane{};
}

Lane PatchValues::vote(const ir::Inst& inst) const {
  uint64_t mask = 0;
  bool complete = true;
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    const Lane bit = at(inst.args[0], lane);
    if (bit.is_fixed()) mask |= uint64_t{bit.bits} << lane;
    complete &= bit.is_fixed();
  }
  if (inst.op == Op::Any) return complete || mask != 0 ? fixed(mask != 0 ? 1 : 0) : Lane{};
  return complete ? fixed(static_cast<uint32_t>(mask >> 32 * inst.imm)) : Lane{};
}

Lane PatchValues::at(Value value, uint32_t lane) const {
  return function_->is_constant(value) ? fixed((*function_)[value].imm) : tables_[facts_[value].table + lane];
}

uint64_t PatchValues::possible_lanes(Value condition) const {
  uint64_t mask = 0;
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    const Lane bit = at(condition, lane);
    if (!bit.is_fixed() || bit.bits != 0) mask |= uint64_t{1} << lane;
  }
  return mask;
}

std::optional<uint32_t> PatchValues::common_bits(Value value, uint64_t lanes) const {
  std::optional<uint32_t> common;
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    if ((lanes >> lane & 1) == 0) continue;
    const Lane own = at(value, lane);
    if (!own.known || common.value_or(own.bits) != own.bits) return std::nullopt;
    common = own.bits;
  }
  return common;
}

std::optional<uint32_t> PatchValues::constant(Value value) const {
  const uint32_t first = at(value, 0).bits;
  const bool same = in_every_lane(*this, value, [&](uint32_t bits, uint32_t) { return bits == first; });
  return same ? std::optional(first) : std::nullopt;
}

bool reads_further_lanes(const ir::Function& function, const PatchValues& values) {
  const auto is_covered = [&](uint32_t source, uint32_t) { return source < values.lanes(); };
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const ir::Inst& inst = function[value];
    const bool reads = inst.op == Op::ReadLane || inst.op == Op::Shuffle;
    if (reads && values.is_reachable(inst.block) && !in_every_lane(values, inst.args[1], is_covered))
      return true;
  }
  return false;
}

void fold_patch_values(ir::Function& function, const PatchValues& values) {
  const auto word = [&](uint32_t bits) { return function.add_constant(Type::Word, bits); };
  const uint64_t all_lanes = values.possible_lanes(ir::kTrue);
  const Value lane_id = function.insert(kEntryBlock, {}, Op::LaneId, Type::Word);
  const auto fold = [&](Value value, Value previous) {
    const ir::Inst inst = function[value];
    const auto bits = values.constant(value);
    if (bits && inst.type == Type::Bool) {
      function.redefine(value, Op::LogicalAnd, {ir::Builder::boolean(*bits != 0), ir::kTrue});
    } else if (bits) {
      function.redefine(value, Op::Or, {word(*bits), ir::kZero});
    } else if (inst.type == Type::Word && in_every_lane(values, value, std::equal_to())) {
      function.redefine(value, Op::Or, {lane_id, ir::kZero});
    } else if (inst.op == Op::Ballot) {
      // Its operand may turn out to be uniform, which says nothing of the lanes that the patch lacks.
      const Value ballot = function.insert(inst.block, previous, Op::Ballot, Type::Word, inst.args, inst.imm);
      function.redefine(value, Op::And, {ballot, word(static_cast<uint32_t>(all_lanes >> 32 * inst.imm))});
    }
  };
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!values.is_reachable(block)) continue;
    Value previous;
    for (const Value value : function.body(block)) {
      if (value != lane_id) fold(value, previous);
      previous = value;
    }
  }
}

}  // namespace shaderd
