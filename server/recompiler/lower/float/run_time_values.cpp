#include "recompiler/lower/float/run_time_values.h"

#include <algorithm>

#include "recompiler/cfg/sweep.h"

namespace shaderd::fp {

using ir::Op;
using ir::Value;

bool RunTimeValues::is_at_run_time(const ir::Inst& inst, auto operand_is) const {
  if (inst.op == Op::Select) {
    const auto arms = std::span(inst.args).subspan(1, 2);
    return driver_follows_sides_ || !operand_is(inst.args[0]) ? std::ranges::all_of(arms, operand_is)
                                                              : std::ranges::any_of(arms, operand_is);
  }
  const bool is_given = inst.is(ir::kInput | ir::kReads | ir::kDivergent | ir::kMemory);
  return inst.op != Op::Constant &&
         (is_given || inst.op == Op::ReadConstant || std::ranges::any_of(inst.args, operand_is));
}

bool RunTimeValues::on_each_edge(Value phi, auto test) const {
  const auto edges = guest_.function.graph().predecessors(guest_.function[phi].block);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const bool counts = guest_.function.incoming(phi)[slot] &&
                        (guest_.lane == nullptr || guest_.lane->uses.is_needed(phi, edges[slot]));
    if (counts && !test(slot, edges[slot])) return false;
  }
  return true;
}

// Takes all that comes round a loop to be at run time, until the loop shows otherwise.
void RunTimeValues::follow_guest_loops() {
  const ir::Function& guest = guest_.function;
  ir::ValueMap<uint8_t>& is_reset = reset_by_loop_.emplace();
  ir::ValueMap<uint8_t> at_run_time;
  is_reset.reset(guest.size());
  at_run_time.reset(guest.size());
  const auto operand_is = [&](Value value) {
    return value && at_run_time[guest_.lane != nullptr ? guest_.lane->facts.alias(value).root() : value] != 0;
  };
  const auto arrives_at_run_time = [&](Value phi, bool by_back_edges) {
    return on_each_edge(phi, [&](size_t slot, Graph::Edge edge) {
      return (edge.from >= guest[phi].block) != by_back_edges || operand_is(guest.incoming(phi)[slot]);
    });
  };
  const auto visit = [&](BlockId block, bool optimistic) {
    for (const Value phi : guest.phis(block)) {
      if (!optimistic && guest.graph().is_loop_header(block)) is_reset[phi] = 1;
      at_run_time[phi] = is_reset[phi] == 0 && arrives_at_run_time(phi, false) ? 1 : 0;
    }
    for (const Value value : guest.body(block))
      at_run_time[value] = is_at_run_time(guest[value], operand_is) ? 1 : 0;
  };
  sweep_until_loops_hold(guest.graph(), visit, [&](BlockId header) {
    bool holds = true;
    for (const Value phi : guest.phis(header)) {
      if (arrives_at_run_time(phi, true)) continue;
      is_reset[phi] = 1;
      holds &= at_run_time[phi] == 0;
    }
    return holds;
  });
}

bool RunTimeValues::contains(Value value) {
  while (known_.size() <= value.id) {
    const ir::Inst& next = function_[{static_cast<uint32_t>(known_.size())}];
    known_.push_back(is_at_run_time(next, [&](Value operand) { return known_[operand.id] != 0; }) ? 1 : 0);
  }
  return known_[value.id] != 0;
}

void RunTimeValues::add(Value phi) {
  if (!contains(phi)) known_[phi.id] = 1;
}

void RunTimeValues::enter_phi(Value made, Value phi) {
  const ir::Inst& inst = guest_.function[phi];
  const bool is_new = function_[made].op == Op::Phi && function_[made].block == inst.block;
  const auto arrives_at_run_time = [&](size_t slot, Graph::Edge /*edge*/) {
    const Value operand = function_.incoming(made)[slot];
    return !operand || contains(operand);
  };
  if (!is_new || inst.type == ir::Type::Bool || !on_each_edge(phi, arrives_at_run_time)) return;
  if (!function_.graph().is_loop_header(inst.block)) return add(made);
  if (!reset_by_loop_) follow_guest_loops();
  if ((*reset_by_loop_)[phi] == 0) add(made);
}

void RunTimeValues::enter_select(Value made, const ir::Inst& select) {
  if (is_at_run_time(select, [&](Value operand) { return contains(operand); })) add(made);
}

}  // namespace shaderd::fp
