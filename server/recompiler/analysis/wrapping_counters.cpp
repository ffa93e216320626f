#include "recompiler/analysis/wrapping_counters.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/range.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool counts_up_from_small_number(const ir::Function& function, Value phi) {
  const BlockId header = function[phi].block;
  const auto edges = function.graph().predecessors(header);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const Value incoming = function.incoming(phi)[slot];
    const auto [base, step] = ir::split_offset(function, incoming);
    const bool is_small = edges[slot].from < header ? ir::upper_bound(function, incoming) < 1U << 30
                                                    : base == phi && step <= UINT16_MAX;
    if (!is_small) return false;
  }
  return true;
}

}  // namespace

Vector<bool> find_wrapping_counters(const ir::Function& function) {
  const auto orders = [](const ir::Inst& inst) {
    return inst.op == Op::ULess || inst.op == Op::ULessEqual || inst.op == Op::SLess ||
           inst.op == Op::SLessEqual;
  };
  Vector<bool> wraps(function.graph().size());
  ir::ValueMap<uint8_t> seen;
  seen.reset(function.size());
  for (const Value comparison : function.find_all(orders)) {
    for (const Value operand : std::span(function[comparison].args).first(2)) {
      const Value counter = ir::split_offset(function, operand).base;
      const BlockId header = function[counter].block;
      if (function[counter].op != Op::Phi || !function.graph().is_loop_header(header)) continue;
      if (std::exchange(seen[counter], 1) == 0 && !counts_up_from_small_number(function, counter))
        wraps[header] = true;
    }
  }
  return wraps;
}

}  // namespace shaderd
