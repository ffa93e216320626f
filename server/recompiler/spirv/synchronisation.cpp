#include "recompiler/spirv/synchronisation.h"

#include "common/workspace.h"
#include "recompiler/ir/group.h"
#include "recompiler/spirv/atomics.h"

namespace shaderd::spirv {
namespace {

// A turn that never comes, as after a dispatch that was cut short, must not hang the GPU. This takes seconds.
constexpr uint32_t kLongestWait = 1 << 22;

}  // namespace

Id Synchronisation::once_for_the_group(uint32_t word, auto body) {
  Module& module = e_.module();
  const Id place = resources_.group_word(module.uint(word));
  e_.when(equals(interface_.load(spv::BuiltInLocalInvocationIndex), module.uint(0)), [&] {
    e_.statement(spv::OpStore, {place, body()});
  });
  const Id group = module.uint(spv::ScopeWorkgroup);
  e_.statement(spv::OpControlBarrier, {group, group,
                                       ordered(uint32_t{spv::MemorySemanticsAcquireReleaseMask} |
                                               spv::MemorySemanticsWorkgroupMemoryMask)});
  return e_.op(spv::OpLoad, module.uint_type(), {place});
}

void Synchronisation::emit(ir::Value value, const ir::Inst& inst) {
  Module& module = e_.module();
  switch (inst.op) {
  case ir::Op::ReadGroupWord:
    return e_.define(value,
                     e_.op(spv::OpLoad, module.uint_type(), {resources_.group_word(e_.use(inst.args[0]))}));
  case ir::Op::WriteGroupWord:
    return e_.when(inst.args[0], [&] {
      e_.statement(spv::OpStore, {resources_.group_word(e_.use(inst.args[1])), e_.use(inst.args[2])});
    });
  case ir::Op::LaunchOrder:
    return e_.define(value, once_for_the_group(ir::kLaunchOrderWord, [&] { return take_launch_ticket(); }));
  case ir::Op::SpillBase:
    spill_slot_ = once_for_the_group(ir::kSpillWord, [&] { return claim_spill_slot(); });
    return e_.define(
        value, uint_op(spv::OpIAdd, uint_op(spv::OpIMul, spill_slot_, module.uint(workspace::kSlotDwords)),
                       module.uint(workspace::kSlots)));
  default: return e_.when(inst.args[0], [&] { await_turn(inst.imm, e_.use(inst.args[1])); });
  }
}

// The last group sets the count back to zero.
Id Synchronisation::take_launch_ticket() {
  Module& module = e_.module();
  Id groups = module.uint(1);
  for (uint32_t axis = 0; axis < 3; ++axis)
    groups = uint_op(spv::OpIMul, groups,
                     uint_op(spv::OpCompositeExtract, interface_.load(spv::BuiltInNumWorkgroups), axis));
  return Atomics(e_, {.op = AtomicOp::Increment}, uint_op(spv::OpISub, groups, module.uint(1)))
      .run(resources_.workspace_pointer(module.uint(workspace::kLaunched)), spv::ScopeDevice);
}

// Only a group that is running holds a slot, so one always comes free.
Id Synchronisation::claim_spill_slot() {
  Module& module = e_.module();
  const Id uint = module.uint_type();
  const Id room = uint_op(spv::OpISub, resources_.workspace_length(), module.uint(workspace::kSlots));
  const Id slots = e_.glsl(
      GLSLstd450UMin, uint,
      {uint_op(spv::OpUDiv, room, module.uint(workspace::kSlotDwords)), module.uint(workspace::kMostSlots)});
  const Id first = uint_op(spv::OpCompositeExtract, interface_.load(spv::BuiltInWorkgroupId), 0);
  const auto [x, y, z] = e_.context().workgroup_size();
  const Id users = module.uint(x * y * z);
  Id slot = 0;
  e_.repeat_until([&](Id trip) {
    slot = uint_op(spv::OpUMod, uint_op(spv::OpIAdd, first, trip), slots);
    const Id claim =
        resources_.workspace_pointer(uint_op(spv::OpIAdd, slot, module.uint(workspace::kClaims)));
    const Id before = e_.op(spv::OpAtomicCompareExchange, uint,
                            {claim, module.uint(spv::ScopeDevice), ordered(spv::MemorySemanticsAcquireMask),
                             module.uint(spv::MemorySemanticsMaskNone), users, module.uint(0)});
    return equals(before, module.uint(0));
  });
  return slot;
}

void Synchronisation::leave() {
  if (spill_slot_ == 0) return;
  Module& module = e_.module();
  const Id claim =
      resources_.workspace_pointer(uint_op(spv::OpIAdd, spill_slot_, module.uint(workspace::kClaims)));
  e_.op(spv::OpAtomicISub, module.uint_type(),
        {claim, module.uint(spv::ScopeDevice), ordered(spv::MemorySemanticsReleaseMask), module.uint(1)});
}

void Synchronisation::await_turn(uint32_t counter, Id wave) {
  Module& module = e_.module();
  const Id turn = resources_.workspace_pointer(module.uint(workspace::kTurns + counter));
  e_.repeat_until([&](Id trip) {
    const Id now = e_.op(spv::OpAtomicLoad, module.uint_type(),
                         {turn, module.uint(spv::ScopeDevice), ordered(spv::MemorySemanticsAcquireMask)});
    return e_.op(spv::OpLogicalOr, module.bool_type(),
                 {equals(now, wave), equals(trip, module.uint(kLongestWait))});
  });
}

}  // namespace shaderd::spirv
