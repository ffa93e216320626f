#include "recompiler/analysis/wrapping_counters.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/range.h"
#include "recompiler/support/budget.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Unsigned numbers wrap at zero, so their counter has to go up.
bool stays_small(const ir::Function& function, Value phi, bool is_signed) {
  const BlockId header = function[phi].block;
  const auto edges = function.graph().predecessors(header);
  if (edges.size() > budget::kCounterEdges) return false;
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const auto [base, offset] = ir::split_offset(function, function.incoming(phi)[slot]);
    if ((is_signed ? std::min(offset, 0 - offset) : offset) > UINT16_MAX) return false;
    if (edges[slot].from < header ? ir::upper_bound(function, base) >= 1U << 30 : base != phi) return false;
  }
  return true;
}

}  // namespace

BlockId loop_of_wrapping_counter(const ir::Function& function, const ir::Inst& inst) {
  const bool is_signed = inst.op == Op::SLess || inst.op == Op::SLessEqual;
  if (!is_signed && inst.op != Op::ULess && inst.op != Op::ULessEqual) return kNoBlock;
  for (const Value operand : {inst.args[0], inst.args[1]}) {
    const Value counter = ir::split_offset(function, operand).base;
    const BlockId header = function[counter].block;
    if (function[counter].op == Op::Phi && function.graph().is_loop_header(header) &&
        !stays_small(function, counter, is_signed))
      return header;
  }
  return kNoBlock;
}

}  // namespace shaderd
