#include "recompiler/opt/interpolants.h"

#include "recompiler/analysis/lane_demand.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/lift/stages/interpolation.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// What `value` is in the given lanes, where that is one thing on every path.
Value sole_value(const ir::Function& function, Value lanes, Value value, int& steps) {
  const ir::Inst& inst = function[value];
  if (--steps < 0) return {};
  if (inst.op == Op::Select) {
    if (implies(function, Literal(lanes), Literal(inst.args[0])))
      return sole_value(function, lanes, inst.args[1], steps);
    if (implies(function, Literal(lanes), ~Literal(inst.args[0])))
      return sole_value(function, lanes, inst.args[2], steps);
  }
  if (inst.op != Op::Phi || function.graph().is_loop_header(inst.block)) return value;
  Value only;
  for (const Value operand : function.incoming(value)) {
    if (!operand) continue;
    const Value seen = sole_value(function, lanes, operand, steps);
    if (!seen || (only && seen != only)) return {};
    only = seen;
  }
  return only;
}

// A masked write leaves I or J behind in idle lanes, where a quad may read it as garbage. That is no reason
// to need barycentrics, so a weight that no live lane uses for itself becomes zero.
void drop_stale_weights(ir::Function& function) {
  const Vector<Value> weights = function.find_all(Op::Weight);
  if (weights.empty()) return;
  const LaneDemand demand(function, {}, LaneDemand::Helpers::Ignored);
  for (const Value weight : weights) {
    if (demand.live()[weight] == 0) function.replace(weight, ir::kZero);
  }
}

}  // namespace

void recover_interpolants(ir::Function& function) {
  for (const Value value : function.find_all(Op::InterpolateJ)) {
    const ir::Inst& inst = function[value];
    const auto input =
        pair_of(function, ir::Channel::from(inst.imm), inst.args[1], inst.args[2], [&](Value operand) {
          int steps = budget::kInterpolantSteps;
          return sole_value(function, inst.args[0], operand, steps);
        });
    if (input) function.redefine(value, Op::Attribute, {}, input->imm());
  }
  drop_stale_weights(function);
}

}  // namespace shaderd
