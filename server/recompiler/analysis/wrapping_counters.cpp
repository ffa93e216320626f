#include "recompiler/analysis/wrapping_counters.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/range.h"
#include "recompiler/support/budget.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool is_signed_order(Op op) { return op == Op::SLess || op == Op::SLessEqual; }
bool is_order(const ir::Inst& inst) {
  return is_signed_order(inst.op) || inst.op == Op::ULess || inst.op == Op::ULessEqual;
}

struct Counter {
  int32_t step = 0;  // zero unless every trip adds the same small number
  bool starts_near_zero = true;
  bool starts_below_zero = false;

  Counter(const ir::Function& function, Value phi) {
    const auto edges = function.graph().predecessors(function[phi].block);
    if (edges.size() > budget::kCounterEdges) return;
    std::optional<int32_t> common;
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      const auto [base, bits] = ir::split_offset(function, function.incoming(phi)[slot]);
      const auto offset = static_cast<int32_t>(bits);
      const bool is_small = offset == static_cast<int16_t>(offset);
      if (edges[slot].from < function[phi].block) {
        starts_near_zero &= is_small && ir::upper_bound(function, base) < 1U << 30;
        starts_below_zero |= offset < 0;
      } else {
        common = base == phi && is_small && common.value_or(offset) == offset ? offset : 0;
      }
    }
    step = common.value_or(0);
  }

  bool stays_in_range(bool is_signed) const {
    return starts_near_zero && (is_signed ? step != 0 : step > 0 && !starts_below_zero);
  }
};

// For each condition that a loop is left by: 1 if the loop goes on while that holds, and -1 if until it does.
ir::ValueMap<int8_t> find_exit_tests(const ir::Function& function) {
  const Graph& graph = function.graph();
  ir::ValueMap<int8_t> senses;
  senses.reset(function.size());
  for (BlockId block = 0; block < graph.size(); ++block) {
    const auto [if_true, if_false] = graph[block].successors;
    if (graph[block].loop == kNoBlock || if_false == kNoBlock || !function.block(block).reachable) continue;
    const int sense =
        graph.loop_contains(graph[block].loop, if_true) - graph.loop_contains(graph[block].loop, if_false);
    const Value condition = function.block(block).condition;
    const bool is_negated = function[condition].op == Op::LogicalNot;
    senses[is_negated ? function[condition].args[0] : condition] =
        static_cast<int8_t>(is_negated ? -sense : sense);
  }
  return senses;
}

}  // namespace

Vector<Wrapping> find_wrapping_counters(const ir::Function& function) {
  const Graph& graph = function.graph();
  const ir::ValueMap<int8_t> senses = find_exit_tests(function);
  Vector<Wrapping> loops(graph.size());
  for (const Value test : function.find_all(is_order)) {
    for (const int side : {0, 1}) {
      const Value phi = ir::split_offset(function, function[test].args[side]).base;
      const BlockId header = function[phi].block;
      if (function[phi].op != Op::Phi || !graph.is_loop_header(header)) continue;
      const Counter counter(function, phi);
      if (counter.stays_in_range(is_signed_order(function[test].op))) continue;
      const bool nears_limit = counter.step * senses[test] * (side == 0 ? 1 : -1) > 0;
      loops[header] = std::max(loops[header], nears_limit ? Wrapping::OnTheWay : Wrapping::ToEnd);
    }
  }
  return loops;
}

}  // namespace shaderd
