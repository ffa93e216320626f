#include "recompiler/lower/float/run_time_values.h"

#include <algorithm>

namespace shaderd::fp {
namespace {

using ir::Op;
using ir::Value;

// Of any instruction but a phi.
bool is_at_run_time(const ir::Inst& inst, auto operand_is) {
  if (inst.op == Op::Select) return operand_is(inst.args[1]) && operand_is(inst.args[2]);
  const bool is_given = inst.is(ir::kInput | ir::kReads | ir::kDivergent | ir::kMemory);
  return inst.op != Op::Constant &&
         (is_given || inst.op == Op::ReadConstant || std::ranges::any_of(inst.args, operand_is));
}

// Follows what comes round a loop, and takes each phi that it is already following to be at run time.
struct LoopWalk {
  bool holds(Value value) {
    if (!value || --steps < 0) return false;
    if (guest.lane != nullptr) value = guest.lane->facts.alias(value).root();
    if (guest.function[value].op == Op::Phi)
      return std::ranges::count(open, value) != 0 || holds_on_edges(value, 0);
    return is_at_run_time(guest.function[value], [&](Value operand) { return holds(operand); });
  }

  bool holds_on_edges(Value phi, BlockId from_first) {
    const auto edges = guest.function.graph().predecessors(guest.function[phi].block);
    open.push_back(phi);
    bool all = true;
    for (size_t slot = 0; all && slot < edges.size(); ++slot) {
      const Value operand = guest.function.incoming(phi)[slot];
      const bool counts = operand && guest.needs(phi, edges[slot]);
      all = !counts || edges[slot].from < from_first || holds(operand);
    }
    open.pop_back();
    return all;
  }

  const RunTimeValues::Guest& guest;
  int steps = budget::kRunTimeSteps;
  Vector<Value> open;
};

}  // namespace

bool RunTimeValues::contains(Value value) {
  while (known_.size() <= value.id) {
    const ir::Inst& next = function_[{static_cast<uint32_t>(known_.size())}];
    known_.push_back(is_at_run_time(next, [&](Value operand) { return known_[operand.id] != 0; }) ? 1 : 0);
  }
  return known_[value.id] != 0;
}

void RunTimeValues::enter_phi(Value made, const Guest& guest, Value phi) {
  const ir::Inst& inst = guest.function[phi];
  const bool is_new = function_[made].op == Op::Phi && function_[made].block == inst.block;
  if (!is_new || inst.type == ir::Type::Bool) return;
  const auto edges = guest.function.graph().predecessors(inst.block);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const Value operand = function_.incoming(made)[slot];
    if (operand && guest.needs(phi, edges[slot]) && !contains(operand)) return;
  }
  if (LoopWalk{guest}.holds_on_edges(phi, inst.block) && !contains(made)) known_[made.id] = 1;
}

}  // namespace shaderd::fp
