#include "recompiler/plan/evaluability.h"

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "recompiler/analysis/convergence.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Every draw pays for the conditions that its plan evaluates, so costly ones are left to the GPU.
constexpr uint32_t kMaxConditionCost = 24;
constexpr uint32_t kMaxReachCost = 64;

constexpr PlanOp arithmetic_of(Op op) {
  switch (op) {
#define ARITHMETIC(name, result) \
  case Op::name:                 \
    return PlanOp::name;
#include "common/plan_ops.def"
#undef ARITHMETIC
  case Op::Select: return PlanOp::Select;
  default: return PlanOp::End;
  }
}

}  // namespace

Evaluability::Evaluability(const ir::Function& function, const ShaderInfo& shader, PlanBuilder& terms)
    : terms_(terms),
      function_(function),
      flattens_(!shader.keep_constant_loads),
      blocks_(function.graph().size()) {
  facts_.reset(function.size());
  const Graph& graph = function.graph();

  const Vector<bool> unavoidable = unavoidable_blocks(function);
  for (BlockId block = 0; block < graph.size(); ++block) {
    if (!function.block(block).reachable) continue;
    enter(block, unavoidable[block]);
    for (const Value phi : function.phis(block)) classify_phi(phi);
    for (const Value value : function.body(block)) classify(value);
    leave(block);
  }
}

void Evaluability::enter(BlockId block, bool on_every_path) {
  const Graph& graph = function_.graph();
  BlockFacts& facts = blocks_[block];
  Term may = kZeroTerm;
  for (const Graph::Edge edge : graph.predecessors(block)) {
    if (edge.from >= block || !function_.can_take(edge)) continue;
    const BlockFacts& from = blocks_[edge.from];
    const bool undecided = graph[edge.from].branches() && from.leaves[0] == from.leaves[1];
    facts.exact_from = std::max(facts.exact_from, undecided ? edge.from + 1 : from.exact_from);
    if (!on_every_path) may = terms_.apply(PlanOp::LogicalOr, may, from.leaves[edge.side]);
  }
  if (on_every_path) {
    facts.reach = {kOneTerm, true};
    return;
  }
  const Reach above = blocks_[graph[block].dominator].reach;
  if (graph[block].irreducible || terms_.cost(may) > kMaxReachCost) {
    may = above.may;
    facts.exact_from = block;
  }
  facts.reach = {may, above.certain && facts.exact_from <= graph[block].dominator};
}

void Evaluability::leave(BlockId block) {
  BlockFacts& facts = blocks_[block];
  facts.leaves.fill(facts.reach.may);
  const Value condition = function_.block(block).condition;
  if (!condition || level(condition) != Level::Fixed || facts_[condition].cost > kMaxConditionCost) return;
  const Term taken = term_of(condition);
  facts.leaves[0] = terms_.apply(PlanOp::LogicalAnd, facts.reach.may, taken);
  facts.leaves[1] =
      terms_.apply(PlanOp::LogicalAnd, facts.reach.may, terms_.apply(PlanOp::LogicalNot, taken));
}

// None unless it loads whole dwords, by a pointer or through a V# that the plan knows.
Evaluability::Inputs Evaluability::address_of(const ir::Inst& load) const {
  const ir::Access access = ir::Access::from(load.imm);
  if (load.op != Op::LoadGlobal || access.conversion != ir::Conversion::None || access.bytes < 4) return {};
  const ir::Inst& memory = function_[load.args[1]];
  const auto& address = function_[load.args[2]].args;
  if (memory.op == Op::Space) return {address, 2};
  const auto& words = function_[memory.args[0]].args;
  if (std::any_of(words.begin(), words.end(), [&](Value word) { return is_dynamic(word); })) return {};
  return {address, 3};
}

Term Evaluability::load_by_vector(const ir::Inst& load, uint32_t dword, const std::array<Term, 4>& address) {
  using V = BufferDescriptor;
  using enum PlanOp;
  PlanBuilder& t = terms_;
  const Reach uncertain{reach(load.block).may};
  const ir::Inst& memory = function_[load.args[1]];
  if (memory.op == Op::Space) return t.load({address[0], address[1], t.constant(4 * dword)}, uncertain);

  std::array<Term, 4> v{};
  for (size_t i = 0; i < v.size(); ++i) v[i] = term_of(function_[memory.args[0]].args[i]);
  const auto field = [&](DescriptorField which) {
    return t.apply(UField, v[which.word], t.constant(which.offset), t.constant(which.width));
  };
  const auto checks = [&](RangeCheck which) {
    return t.apply(Equal, field(V::kRangeCheck), t.constant(static_cast<uint32_t>(which)));
  };
  const auto [index, offset, scalar_offset, unused] = address;
  const Term stride = field(V::kStride);
  const Term record = t.apply(Select, checks(RangeCheck::Empty), kZeroTerm, index);
  const Term fits =
      t.apply(Select, checks(RangeCheck::IndexAndOffset), t.apply(ULess, offset, stride), kOneTerm);
  const Term inside = t.apply(LogicalAnd, t.apply(ULess, record, v[2]), fits);
  const Term by_records = t.apply(Select, inside, t.constant(kMaxBufferBytes), kZeroTerm);
  Term size = t.apply(Select, checks(RangeCheck::Bytes), v[2], by_records);
  // Every record behind a bad V# is null, and so is every one that is interleaved with others.
  for (const DescriptorField flaw : {V::kType, V::kSwizzled, V::kAddsLane})
    size = t.apply(Select, field(flaw), kZeroTerm, size);
  size = t.apply(Select, field(V::kFormat), size, kZeroTerm);
  const Term byte = t.apply(Add, t.apply(Add, t.apply(Mul, index, stride), scalar_offset), offset);
  return t.load({v[0], v[1], t.apply(Add, byte, t.constant(4 * dword)), size}, uncertain);
}

Evaluability::Inputs Evaluability::inputs_of(Value value, Loads loads) const {
  const ir::Inst& inst = function_[value];
  switch (inst.op) {
  case Op::LoadGlobal: return loads == Loads::All ? address_of(inst) : Inputs{};
  case Op::Extract: return loads == Loads::All ? address_of(function_[inst.args[0]]) : Inputs{};
  case Op::ScalarLoad: return {inst.args, 3};
  case Op::ScalarBufferLoad: {
    const auto& words = function_[function_[inst.args[0]].args[0]].args;
    return {{words[0], words[1], words[2], inst.args[1]}, 4};
  }
  case Op::Copy:
  case Op::Evaluated:
  case Op::Reloaded:
  case Op::ReadLane:
  case Op::ReadFirstLane: return {inst.args, 1};
  default:
    if (arithmetic_of(inst.op) == PlanOp::End || inst.type > ir::Type::Word) return {};
    return {inst.args, static_cast<uint32_t>(info(inst.op).operands().size())};
  }
}

void Evaluability::classify(Value value) {
  const Op op = function_[value].op;
  Facts& facts = facts_[value];
  facts.position = ++positions_;
  if (op == Op::UserData || op == Op::CodeAddress || op == Op::LaunchWord) facts.level = Level::Fixed;
  const Inputs inputs = inputs_of(value);
  if (inputs.count == 0) return;

  const bool may_be_stale =
      op == Op::ScalarBufferLoad || op == Op::Reloaded || (op == Op::ScalarLoad && !flattens_);
  Level highest = may_be_stale ? Level::Readable : Level::Fixed;
  uint32_t cost = 1;
  for (const Value input : inputs.all()) {
    highest = std::max(highest, level(input));
    if (highest == Level::Dynamic) return;
    cost += facts_[input].cost;
  }
  facts.level = highest;
  facts.cost = static_cast<uint8_t>(std::min(cost, 255U));
}

// A phi can be evaluated if the plan knows which way the draw comes.
void Evaluability::classify_phi(Value phi) {
  const Graph& graph = function_.graph();
  const BlockId block = function_[phi].block;
  Facts& facts = facts_[phi];
  facts.position = ++positions_;
  if (graph.is_loop_header(block) || blocks_[block].exact_from > graph[block].dominator) return;
  if (function_[phi].type > ir::Type::Word) return;
  facts.level = Level::Fixed;
  facts.cost = 255;
  for (const Value operand : function_.incoming(phi)) {
    if (operand) facts.level = std::max(facts.level, level(operand));
  }
}

Term Evaluability::join(Value phi) {
  const auto edges = function_.graph().predecessors(function_[phi].block);
  std::optional<Term> joined;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const Value operand = function_.incoming(phi)[slot];
    if (!operand) continue;
    const Term term = facts_[operand].term - 1;
    const Term taken = blocks_[edges[slot].from].leaves[edges[slot].side];
    joined = joined && *joined != term ? terms_.apply(PlanOp::Select, taken, term, *joined) : term;
  }
  return joined.value_or(kZeroTerm);
}

Term Evaluability::combine(Value value, const std::array<Term, 4>& inputs) {
  const ir::Inst& inst = function_[value];
  const auto [x, y, z, w] = inputs;
  // An address that only the GPU knows may never be this one.
  const Reach reached{reach(inst.block).may, reach(inst.block).certain && !is_dynamic(value)};
  switch (inst.op) {
  case Op::Constant: return terms_.constant(inst.imm);
  case Op::UserData: return terms_.input(PlanOp::UserData, inst.imm);
  case Op::CodeAddress: return terms_.input(PlanOp::CodeAddress, inst.imm);
  case Op::LaunchWord: return terms_.input(PlanOp::LaunchWord, inst.imm);
  case Op::Phi: return join(value);
  case Op::ScalarLoad: return terms_.load({x, y, z, {}, ir::Displacement::from(inst.imm).bytes}, reached);
  case Op::ScalarBufferLoad: {
    const Term offset =
        terms_.apply(PlanOp::Add, w, terms_.constant(4 * ir::ScalarField::from(inst.imm).dword));
    return terms_.load({x, y, offset, terms_.apply(PlanOp::BufferSize, y, z)}, reached);
  }
  case Op::LoadGlobal: return load_by_vector(inst, 0, inputs);
  case Op::Extract: return load_by_vector(function_[inst.args[0]], inst.imm, inputs);
  case Op::Copy:
  case Op::Evaluated:
  case Op::Reloaded:
  case Op::ReadLane:
  case Op::ReadFirstLane: return x;
  default: return terms_.apply(arithmetic_of(inst.op), x, y, z, w);
  }
}

Term Evaluability::term_of(Value value) {
  pending_.assign(1, value);
  while (!pending_.empty()) {
    const Value next = pending_.back();
    if (facts_[next].term != 0) {
      pending_.pop_back();
      continue;
    }
    const Inputs inputs = inputs_of(next);
    const bool is_phi = function_[next].op == Op::Phi;
    for (const Value input : is_phi ? function_.incoming(next) : inputs.all()) {
      if (input && facts_[input].term == 0) pending_.push_back(input);
    }
    if (pending_.back() != next) continue;
    std::array<Term, 4> terms{};
    for (uint32_t i = 0; i < inputs.count; ++i) terms[i] = facts_[inputs.values[i]].term - 1;
    facts_[next].term = combine(next, terms) + 1;
  }
  return facts_[value].term - 1;
}

}  // namespace shaderd
