#include "recompiler/plan/overlap.h"

#include "common/buffer_descriptor.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/ir/memory.h"

namespace shaderd {

bool find_overlap(const ir::Function& function, Plan& plan, const DrawInputs& draw, GuestMemory& memory) {
  Vector<uint32_t> uses(plan.resources.size());
  Vector<ir::Value> by_pointer;
  for (const ir::Value value :
       function.find_all([](const ir::Inst& inst) { return ir::is_access(inst.op); })) {
    const ir::Inst& handle = function[function[value].args[1]];
    if (function[value].is(ir::kGlobal) && handle.op != ir::Op::Resource) by_pointer.push_back(value);
    if (handle.op != ir::Op::Resource || plan.resources[handle.imm].is_table()) continue;
    uses[handle.imm] |= kBufferTakenAsApart | (function[value].is(ir::kEffect) ? kBufferWritten : 0U);
  }
  // Only the GPU knows where a pointer leads. Loads that the plan has taken over are dead.
  if (!by_pointer.empty()) {
    const ir::LiveValues live = find_live(function);
    if (std::ranges::any_of(by_pointer, [&](ir::Value value) { return live[value] != 0; })) return true;
  }
  const auto with = [&](BufferUse flag) {
    return std::ranges::count_if(uses, [&](uint32_t flags) { return (flags & flag) != 0; });
  };
  if (with(kBufferTakenAsApart) < 2 || with(kBufferWritten) == 0) return false;
  for (size_t i = 0; i < uses.size(); ++i) plan.resources[i].use.flags |= uses[i];

  PlanMachine machine;
  PlanMachine::Log log;
  if (!machine.start(plan, draw, memory, log) || machine.suits_overlap(plan)) return false;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] != 0) plan.resources[i].use.flags ^= kBufferTakenAsApart | kBufferMayOverlap;
  }
  return true;
}

}  // namespace shaderd
