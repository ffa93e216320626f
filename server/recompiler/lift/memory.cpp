// MUBUF, MTBUF, FLAT, GLOBAL and SCRATCH.

#include "common/buffer_descriptor.h"
#include "recompiler/lift/families.h"
#include "recompiler/lift/memory_access.h"

namespace shaderd {
namespace {

using ir::Direction;
using ir::Value;

// With the lds bit, each lane's result goes to a dword of LDS instead of a register.
void load_to_lds(Lifter& lifter, const Instruction& inst, Value loaded) {
  ir::Builder& b = lifter.b;
  const Value base = b.add(b.bit_and(lifter.scalar(operand::kM0), 0xffff), inst.memory.offset);
  const Value address = b.add(base, b.shl(b.lane_id(), 2));
  emit_access(b, {ir::Op::LoadShared, lifter.exec(), space_of(b, ir::MemorySpace::Lds), address},
              Direction::Store, {}, b.extract({0}, loaded));
}

void transfer_or_load_to_lds(Lifter& lifter, const Instruction& inst, const MemoryOperand& at,
                             ir::Access access) {
  if (!inst.memory.lds || !inst.info().has(OpFlag::Load)) return transfer(lifter, inst, at, access);
  load_to_lds(lifter, inst, emit_access(lifter.b, at, Direction::Load, access));
}

void convert(Lifter& lifter, const Instruction& inst, const MemoryOperand& at, ir::Access access) {
  ir::Builder& b = lifter.b;
  const OpcodeInfo& op = inst.info();
  if (!access.halves) return transfer_or_load_to_lds(lifter, inst, at, access);

  const unsigned first = op.has(OpFlag::High) ? 1 : 0;
  if (op.has(OpFlag::Load)) {
    const Value loaded = emit_access(b, at, Direction::Load, access);
    for (unsigned i = 0; i < op.count(); i += 2) {
      const unsigned vgpr = inst.dst.vgpr() + i / 2;
      const Value half = b.extract({i}, loaded);
      i + 1 == op.count() ? write_half(lifter, vgpr, first != 0, half)
                          : lifter.set_vector(vgpr, b.insert_field(half, b.extract({i + 1}, loaded), 16, 16));
    }
    return;
  }
  std::array<Value, 4> halves{};
  for (unsigned i = 0; i < op.count(); ++i)
    halves[i] = b.ufield(lifter.read(inst, inst.data(), i / 2), (first + i) % 2 * 16, 16);
  emit_access(b, at, Direction::Store, access,
              b.emit(ir::Op::Vector, {.type = ir::vector_of(op.count())}, halves));
}

ir::Access formatted_access(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  const bool typed = op.encoding == Encoding::Mtbuf;
  return ir::Access{.bytes = 4 * op.count(),
                    .conversion = typed ? ir::Conversion::ByInstruction : ir::Conversion::ByDescriptor,
                    .format = typed ? inst.memory.format : 0U,
                    .halves = op.has(OpFlag::D16),
                    .coherent = inst.memory.glc};
}

void lift_buffer(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const OpcodeInfo& op = inst.info();
  const MemoryFields& fields = inst.memory;
  if (!op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic)) {
    b.memory_fence();
    return;
  }
  ir::Access access = op.has(OpFlag::Formatted) ? formatted_access(inst) : plain_access(inst);
  access.indexed = fields.idxen;
  uint32_t uses = fields.idxen ? kBufferIndexed : 0U;
  if (access.conversion == ir::Conversion::ByDescriptor) uses |= kBufferConverted;
  if (lifter.shader().scratch_bytes != 0) uses |= kBufferMayBeScratch;
  if (inst.dst.present()) uses |= lifter.tests_for_inert_buffers ? kBufferTestedForInert : kBufferTakenAsLive;
  std::array<Value, 4> old{};
  for (unsigned i = 0; (uses & kBufferTestedForInert) != 0 && i < dword_count(inst.dst.type); ++i)
    old.at(i) = lifter.vector(inst.dst.vgpr() + i);

  const Value index = fields.idxen ? lifter.read(inst, inst.address()) : ir::kZero;
  const Value offset = fields.offen ? lifter.read(inst, inst.address(), fields.idxen ? 1 : 0) : ir::kZero;
  const Value total = b.add(offset, fields.offset);
  const Value address =
      b.vector({.type = ir::Type::Vector3}, index, total, lifter.read(inst, inst.soffset()));
  const Value buffer = read_descriptor(lifter, inst, inst.resource(), ResourceKind::Buffer, uses);
  const MemoryOperand at{ir::Op::LoadGlobal, lifter.exec(), buffer, address};
  op.has(OpFlag::Formatted) ? convert(lifter, inst, at, access)
                            : transfer_or_load_to_lds(lifter, inst, at, access);
  // No page is ever partly resident.
  if (fields.tfe && op.has(OpFlag::Load) && inst.dst.present())
    lifter.write(inst.dst, ir::kZero, dword_count(op.dst));
  for (unsigned i = 0; i < old.size() && old[i]; ++i) {
    const Value inert = b.not_equal(b.is_inert(buffer), 0);
    lifter.set_vector_where(b.logical_and(lifter.exec(), inert), inst.dst.vgpr() + i, old[i]);
  }
}

MemoryOperand pointer_operand(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const bool has_base = inst.resource().present();
  Pointer pointer{ir::kZero, ir::kZero};
  if (const Operand& base = has_base ? inst.resource() : inst.address(); base.present())
    pointer = {lifter.read(inst, base, 0), lifter.read(inst, base, 1)};
  if (inst.info().has(OpFlag::AddsLane)) {
    pointer = add_unsigned(b, pointer, b.shl(b.lane_id(), 2));
  } else if (has_base) {
    pointer = add_unsigned(b, pointer, lifter.read(inst, inst.address()));
  }
  // The constant comes last, so that accesses from one base can share its translation.
  MemoryOperand at = at_pointer(b, lifter.exec(), add_signed(b, pointer, inst.memory.offset));
  if (inst.info().encoding == Encoding::Flat) at.load = ir::Op::LoadFlat;
  return at;
}

MemoryOperand scratch_operand(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const Operand& base = inst.address().present() ? inst.address() : inst.resource();
  const Value address = b.add(base.present() ? lifter.read(inst, base) : ir::kZero, inst.memory.offset);
  return {ir::Op::LoadPrivate, lifter.exec(), space_of(b, ir::MemorySpace::Scratch), address};
}

}  // namespace

void lift_memory(Lifter& lifter, const Instruction& inst) {
  switch (inst.info().encoding) {
  case Encoding::Smem: return lift_scalar_memory(lifter, inst);
  case Encoding::Ds: return lift_data_share(lifter, inst);
  case Encoding::Mubuf:
  case Encoding::Mtbuf: return lift_buffer(lifter, inst);
  case Encoding::Scratch:
    return transfer_or_load_to_lds(lifter, inst, scratch_operand(lifter, inst), plain_access(inst));
  default: return transfer_or_load_to_lds(lifter, inst, pointer_operand(lifter, inst), plain_access(inst));
  }
}

}  // namespace shaderd
