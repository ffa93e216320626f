#include "recompiler/stages/patch_slots.h"

#include "recompiler/ir/stage.h"
#include "recompiler/lower/memory/addressing.h"

namespace shaderd {
namespace {

using ir::Type;
using ir::Value;

constexpr uint32_t kHeaderDwords = PatchMemory::kHeaderBytes / 4;
constexpr uint32_t kPatchCountDword = 0;

ir::HostAccess header_access(Lowering& lowering) {
  const uint32_t index = find_or_add_binding(lowering, BindingKind::PatchMemory);
  Binding& binding = lowering.variant.bindings[index];
  binding.read = binding.written = true;
  return {.coherent = true, .binding = static_cast<uint16_t>(index)};
}

}  // namespace

// Counting is the one way to tell a draw's patches apart, since each instance numbers its own from zero.
Value claim_slot(Lowering& lowering) {
  ir::Builder& b = lowering.b;
  const auto [patches_per_slot, slot_bytes] = *lowering.variant.patch_memory;
  ir::HostAccess counter = header_access(lowering);
  counter.atomic = AtomicOp::Add;
  lowering.variant.bindings[counter.binding].atomic = true;

  const Value leader = b.equal(b.lane_id(), 0);
  const Value ticket = b.update_words({counter.imm()}, leader, 0, kPatchCountDword, 1);
  const Value slots = b.udiv(b.sub(b.binding_length({counter.imm()}, 0), kHeaderDwords), slot_bytes / 4);
  const Value slot = b.umod(b.udiv(ticket, patches_per_slot), b.umax(slots, 1));
  const Value first = b.add(b.mul(slot, slot_bytes / 4), kHeaderDwords);
  const Value place = b.vector({.type = Type::Vector3}, first, b.umod(ticket, patches_per_slot),
                               b.add(ticket, b.mul(slots, patches_per_slot)));
  b.store_output({patch_port::kSlot.imm()}, leader, 0, place);
  b.patch_barrier();
  return b.load_output({patch_port::kSlot.imm(), Type::Vector3}, 0);
}

void check_slot(Lowering& lowering, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  const uint32_t header = header_access(lowering).imm();
  const Value lanes = inst.args[0];
  const Value started = b.read_word({header}, lanes, 0, kPatchCountDword);
  b.write_words({header}, b.logical_and(lanes, b.uless(inst.args[1], started)), 0, PatchMemory::kOverrunDword,
                1);
}

}  // namespace shaderd
