#include "recompiler/lower/float/run_time_values.h"

#include <algorithm>

namespace shaderd::fp {

bool RunTimeValues::contains(ir::Value value, int depth) {
  if (!value || depth == 0) return false;
  if (value.id >= states_.size()) states_.resize(function_.size());
  if (states_[value.id] == State::Unasked)
    states_[value.id] = depends_on_the_draw(value, depth) ? State::RunTime : State::Foldable;
  return states_[value.id] == State::RunTime;
}

bool RunTimeValues::depends_on_the_draw(ir::Value value, int depth) {
  const ir::Inst& inst = function_[value];
  const auto at_run_time = [&](ir::Value operand) { return contains(operand, depth - 1); };
  switch (inst.op) {
  case ir::Op::Constant: return false;
  case ir::Op::DataWord:
  case ir::Op::ReadConstant: return true;
  case ir::Op::Select: return at_run_time(inst.args[1]) && at_run_time(inst.args[2]);
  // A back edge that has yet to bring its operand counts as a constant.
  case ir::Op::Phi: return std::ranges::all_of(function_.incoming(value), at_run_time);
  default:
    return inst.is(ir::kInput | ir::kReads | ir::kDivergent) || std::ranges::any_of(inst.args, at_run_time);
  }
}

}  // namespace shaderd::fp
