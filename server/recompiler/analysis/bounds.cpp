#include "recompiler/analysis/bounds.h"

#include <bit>

#include "recompiler/ir/idioms.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Range;
using ir::Value;

// From `start` up to and including the first step that leaves `going_on`.
Range steps_through(Range going_on, int64_t start, int64_t step) {
  if (step < 0) {
    const Range mirrored = steps_through({-going_on.high, -going_on.low}, -start, -step);
    return {-mirrored.high, -mirrored.low};
  }
  going_on = going_on.reaching(start);
  if (start < going_on.low) return {start, start};
  const int64_t last = start + ((going_on.high - start) / step + 1) * step;
  // A long step may pass over the few words that end the loop.
  return last < going_on.low + Range::kWords ? Range{start, last} : Range{};
}

// What `term` says of the lanes of `mask`. A comparison is under EXEC, and so is its negation in an else.
Literal given(const ir::Function& function, Value term, Value mask) {
  const ir::Inst& both = function[function[term].args[0]];
  if (function[term].op != Op::LogicalNot || both.op != Op::LogicalAnd) return Literal(term);
  if (both.args[0] == mask) return ~Literal(both.args[1]);
  return both.args[1] == mask ? ~Literal(both.args[0]) : Literal(term);
}

}  // namespace

void Bounds::assume(Literal truth, int depth) {
  const ir::Inst& inst = function_[truth.root()];
  const auto [x, y, z, w] = inst.args;
  const bool holds = !truth.negated();
  if (depth == 0) return;
  switch (inst.op) {
  case Op::LogicalNot: return assume(Literal(x).flipped_if(holds), depth);
  case Op::LogicalAnd:
  case Op::LogicalOr:
    if (holds != (inst.op == Op::LogicalAnd)) return;
    assume(holds ? given(function_, x, y) : ~Literal(x), depth - 1);
    return assume(holds ? given(function_, y, x) : ~Literal(y), depth - 1);
  case Op::Equal:
  case Op::NotEqual:
    if (const auto other = function_.constant_of(y)) {
      const int64_t word = *other;
      add(x, holds == (inst.op == Op::Equal) ? Range{word, word} : Range{word + 1, word + Range::kWords - 1});
    }
    return;
  case Op::ULess:
  case Op::ULessEqual:
  case Op::SLess:
  case Op::SLessEqual:
    return add_order(holds ? x : y, holds ? y : x, holds == (inst.op == Op::ULess || inst.op == Op::SLess),
                     inst.op == Op::SLess || inst.op == Op::SLessEqual);
  default: return;
  }
}

void Bounds::add_order(Value lesser, Value greater, bool is_strict, bool is_signed) {
  const auto read = [&](Range range) { return is_signed ? range.as_signed() : range.as_unsigned(); };
  const Range all = read({});
  add(lesser, {all.low, read(ranges_.of(greater)).high - is_strict});
  add(greater, {read(ranges_.of(lesser)).low + is_strict, all.high});
}

void Bounds::add(Value word, Range range) {
  if (function_.is_constant(word) || range.low > range.high || range.is_everything()) return;
  bounds_.push_back({word, range});
  // Compilers test for a span by adding a constant to the word.
  if (const auto [base, offset] = ir::split_offset(function_, word); offset != 0)
    bounds_.push_back({base, {range.low - offset, range.high - offset}});
  if (range.as_unsigned().low > 0) assume_not_zero(word);
}

// A wave's share of its group's work is what the count leaves past the waves before it. So a wave that has
// any is among the first.
void Bounds::assume_not_zero(Value word) {
  const auto keeps_zero = [&](Op op) {
    return op == Op::And || op == Op::UMin || op == Op::ShiftLeft || op == Op::ShiftRight;
  };
  for (int depth = budget::kPatternDepth; depth > 0 && keeps_zero(function_[word].op); --depth)
    word = function_[word].args[0];
  const ir::Inst& share = function_[word];
  const ir::Inst& larger = function_[share.args[0]];
  if (share.op != Op::Sub || larger.op != Op::UMax) return;
  const Value before = share.args[1];
  if (before != larger.args[0] && before != larger.args[1]) return;
  const uint32_t count = ranges_.of(larger.args[before == larger.args[0] ? 1 : 0]).upper_bound();
  // Only a power of two divides a product that wraps.
  const int64_t step = int64_t{1} << std::countr_zero(factor_of(function_, before));
  if (count != 0) add(before, {0, (count - 1) / step * step});
}

void Bounds::assume_taken(Graph::Edge edge) {
  if (function_.graph()[edge.from].branches())
    assume(Literal(function_.block(edge.from).condition).flipped_if(edge.side != 0));
}

void Bounds::assume_reached(BlockId block, BlockId from) {
  const Graph& graph = function_.graph();
  for (int steps = budget::kDominatorsTested; block != from && steps > 0; --steps) {
    if (graph[block].edge_count == 1) assume_taken(graph.predecessors(block)[0]);
    block = graph[block].dominator;
  }
}

Range range_of_counter(const ir::Function& function, ir::Ranges& ranges, Value phi) {
  const Graph& graph = function.graph();
  const BlockId header = function[phi].block;
  if (!graph.is_loop_header(header) || graph[header].irreducible || graph[header].edge_count != 2) return {};
  const auto start = function.constant_of(function.incoming(phi)[0]);
  const Value next = function.incoming(phi)[1];
  const ir::Inst& change = function[next];
  const auto by = function.constant_of(change.args[1]);
  if (!start || change.args[0] != phi || by.value_or(0) == 0) return {};

  Bounds going_on(function, ranges);
  const Graph::Edge latch = graph.predecessors(header)[1];
  going_on.assume_taken(latch);
  going_on.assume_reached(latch.from, header);
  Range found;
  for (const auto& [word, range] : going_on.all()) {
    if (word != phi && word != next) continue;
    if (change.op == Op::Add && word == phi)
      found = found.within(steps_through(range, *start, static_cast<int32_t>(*by)));
    if (change.op == Op::ShiftRight) found = {0, *start};
    if (change.op == Op::ShiftLeft && *by < 31) {
      const int64_t last = int64_t{range.upper_bound()} << (word == phi ? *by : 0);
      found = found.within({0, std::max<int64_t>(*start, last)});
    }
  }
  return found;
}

}  // namespace shaderd
