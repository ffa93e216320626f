#include "recompiler/analysis/patch_values.h"

#include <algorithm>

#include "recompiler/ir/evaluate.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The width of v1's field.
constexpr uint32_t kPatchBits = 0xff;

}  // namespace

PatchValues::PatchValues(const ir::Function& function, uint32_t lanes)
    : function_(function), all_lanes_(LaneValues::first_lanes(lanes)), reachable_(function.graph().size()) {
  const Graph& graph = function.graph();
  facts_.reset(function.size());
  for (Value value{1}; value.id < function.size(); ++value.id) {
    if (function.is_constant(value)) facts_[value] = compute(function[value]);
  }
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
  const Value condition = function_.block(edge.from).condition;
  return !condition || constant(condition) != edge.side;
}

PatchValues::Facts PatchValues::join(Value phi) const {
  const Graph& graph = function_.graph();
  const BlockId block = function_[phi].block;
  const auto edges = graph.predecessors(block);
  bool agree = !graph.is_loop_header(block);
  Facts facts;
  Value only;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (!can_take(edges[slot])) continue;
    const Value operand = function_.incoming(phi)[slot];
    facts.depends_on_patch |= depends_on_patch(operand);
    agree &= !only || operand == only;
    only = operand;
  }
  return agree ? facts_[only] : facts;
}

PatchValues::Facts PatchValues::compute(const ir::Inst& inst) {
  if (inst.op == Op::PatchInGroup) return {add_table(LaneValues::of(all_lanes_, 0U)), 0, kPatchBits, true};
  const auto run = [&](uint32_t Facts::*table) {
    const auto [x, y, z, w] = inst.args;
    const auto operand = [&](Value value) { return &tables_[facts_[value].*table]; };
    return add_table(evaluate_lanes(inst, {operand(x), operand(y), operand(z), operand(w)}, all_lanes_));
  };
  Facts facts{.first = run(&Facts::first), .varying = varying_bits(inst)};
  facts.every = facts.first == 0 || facts.varying == 0 ? facts.first : run(&Facts::every);
  if (tables_[facts.every].known == all_lanes_) return {facts.every, facts.every, 0};
  // What is loaded from a patch's own address need not be its own.
  for (const Value operand : inst.args)
    facts.depends_on_patch |= depends_on_patch(operand) && !inst.is(ir::kReads);
  return facts;
}

// v1 holds both the patch and the control point, so fields have to be told apart.
uint32_t PatchValues::varying_bits(const ir::Inst& inst) const {
  const auto [x, y, z, w] = inst.args;
  const auto varying = [&](Value value) {
    return value && facts_[value].first != 0 ? facts_[value].varying : 0;
  };
  const uint32_t any = varying(x) | varying(y) | varying(z) | varying(w);
  if (any == 0 || inst.op == Op::Or || inst.op == Op::Copy || (inst.op == Op::Select && varying(x) == 0))
    return any;
  const bool moves_bits =
      inst.op == Op::And || inst.op == Op::UField || inst.op == Op::ShiftLeft || inst.op == Op::ShiftRight;
  if (!moves_bits || !constant(y) || (z && !constant(z))) return ~0U;
  return *ir::evaluate(inst.op, {varying(x), *constant(y), constant(z).value_or(0)});
}

uint32_t PatchValues::add_table(const LaneValues& values) {
  if (values.known == 0 || tables_.size() > budget::kPatchValues) return 0;
  tables_.push_back(values);
  return static_cast<uint32_t>(tables_.size() - 1);
}

}  // namespace shaderd
