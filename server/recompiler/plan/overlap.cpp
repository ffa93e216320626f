#include "recompiler/plan/overlap.h"

#include "common/buffer_descriptor.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/ir/memory.h"

namespace shaderd {

Overlap guard_against_overlap(const ir::Function& function, Plan& plan) {
  const Vector<ir::Value> accesses =
      function.find_all([](const ir::Inst& inst) { return inst.is(ir::kGlobal) && ir::is_access(inst.op); });
  if (std::ranges::none_of(accesses, [&](ir::Value value) { return function[value].is(ir::kEffect); }))
    return Overlap::Harmless;
  Vector<uint32_t> uses(plan.resources.size());
  Vector<ir::Value> by_pointer;
  for (const ir::Value value : accesses) {
    const ir::Inst& handle = function[function[value].args[1]];
    if (handle.op == ir::Op::Resource) {
      uses[handle.imm] |= kBufferTakenAsApart | (function[value].is(ir::kEffect) ? kBufferWritten : 0U);
    } else if (handle.op != ir::Op::PatchSpace) {
      by_pointer.push_back(value);
    }
  }
  // Loads that the plan has taken over are dead.
  if (!by_pointer.empty()) {
    const ir::LiveValues live = find_live(function);
    if (std::ranges::any_of(by_pointer, [&](ir::Value value) { return live[value] != 0; }))
      return Overlap::Unknown;
  }
  if (uses.size() - std::ranges::count(uses, 0) < 2) return Overlap::Harmless;
  for (size_t i = 0; i < uses.size(); ++i) plan.resources[i].use.flags |= uses[i];
  return Overlap::Checked;
}

void allow_overlap(Plan& plan) {
  for (PlanResource& resource : plan.resources) {
    if (is_buffer(resource.use.kind) && (resource.use.flags & kBufferTakenAsApart) != 0)
      resource.use.flags ^= kBufferTakenAsApart | kBufferMayOverlap;
  }
}

}  // namespace shaderd
