#include "recompiler/lift/memory_access.h"

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/wide.h"

namespace shaderd {
namespace {

using ir::Direction;
using ir::Value;

void write_result(Lifter& lifter, const Instruction& inst, Value result, unsigned dwords) {
  if (inst.info().has(OpFlag::D16))
    return write_half(lifter, inst.dst.vgpr(), inst.info().has(OpFlag::High), result);
  for (unsigned i = 0; i < dwords; ++i) lifter.write(inst.dst, lifter.b.extract({i}, result), i);
}

}  // namespace

Pointer add_unsigned(ir::Builder& b, Pointer pointer, Value offset) {
  const Value low = b.add(pointer.low, offset);
  return {low, b.add(pointer.high, b.select(b.uless(low, offset), 1, 0))};
}

Pointer add_signed(ir::Builder& b, Pointer pointer, int32_t offset) {
  const Pointer sum = add_unsigned(b, pointer, b.constant(offset));
  return {sum.low, b.add(sum.high, offset < 0 ? -1 : 0)};
}

MemoryOperand at_pointer(ir::Builder& b, Value lanes, Pointer pointer) {
  const Value address = b.vector({.type = ir::Type::Vector2}, pointer.low, pointer.high);
  return {ir::Op::LoadGlobal, lanes, space_of(b, ir::MemorySpace::Guest), address};
}

Value read_dwords(Lifter& lifter, const Instruction& inst, const Operand& source, unsigned count,
                  unsigned first) {
  std::array<Value, 4> words{};
  for (unsigned i = 0; i < count; ++i) words[i] = lifter.read(inst, source, first + i);
  return lifter.b.emit(ir::Op::Vector, {.type = ir::vector_of(count)}, words);
}

Value read_descriptor(Lifter& lifter, const Instruction& inst, const Operand& source, ResourceKind kind,
                      uint32_t uses) {
  const Value low = read_dwords(lifter, inst, source, 4);
  const Value high = source.type == OperandType::B256 ? read_dwords(lifter, inst, source, 4, 4) : Value{};
  return lifter.b.descriptor({ir::DescriptorUse{.kind = kind, .uses = uses}.imm()}, low, high);
}

Value emit_access(ir::Builder& b, const MemoryOperand& at, Direction direction, ir::Access access,
                  Value data) {
  return b.emit(ir::access_op(at.load, direction), {access.imm(), ir::vector_of(access.dwords())}, at.lanes,
                at.memory, at.address, data);
}

Value in_each_denormal_mode(Lifter& lifter, ir::Atomic atomic, Value lanes, const EmitAtomic& emit) {
  if (atomic.number != ir::Number::Float) return emit(lanes, 0);
  ir::Builder& b = lifter.b;
  const fp::Format& format = atomic.wide ? fp::kDouble : fp::kSingle;
  const Value flushes = b.ufield(b.bit_not(lifter.mode()), std::countr_zero(format.denormals()), 2);
  Value old;
  for (uint32_t bits = 0; bits <= (ir::kFlushesOperands | ir::kFlushesResult); ++bits) {
    const Value applies = b.equal(flushes, bits);
    if (applies == ir::kFalse) continue;
    const Value seen = emit(b.logical_and(lanes, applies), bits);
    old = old ? select(applies, ir::Wide(b, seen), ir::Wide(b, old)).value() : seen;
  }
  return old;
}

Value emit_atomic(Lifter& lifter, MemoryOperand at, ir::Access access, Value data) {
  return in_each_denormal_mode(lifter, access.as_atomic(), at.lanes, [&](Value lanes, uint32_t flushes) {
    at.lanes = lanes, access.flushes = flushes;
    return emit_access(lifter.b, at, Direction::Atomic, access, data);
  });
}

ir::Access plain_access(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  // The data of a compare-and-swap is twice as wide as the result, and a DS pair's result twice the data.
  const bool by_result = op.has(OpFlag::Load) || (op.has(OpFlag::Atomic) && op.encoding != Encoding::Ds);
  const OperandType type = by_result ? op.dst : op.src[1];
  ir::Access access{.bytes = bit_width(type) / 8, .number = ir::number_of(type), .coherent = inst.memory.glc};
  if (op.has(OpFlag::Atomic)) access.atomic = op.atomic(), access.returns = inst.dst.present();
  return access;
}

void write_half(Lifter& lifter, unsigned vgpr, bool high, Value value) {
  lifter.set_vector(vgpr, lifter.b.insert_field(lifter.vector(vgpr), value, high ? 16 : 0, 16));
}

void transfer(Lifter& lifter, const Instruction& inst, const MemoryOperand& at, ir::Access access) {
  ir::Builder& b = lifter.b;
  const OpcodeInfo& op = inst.info();
  if (op.has(OpFlag::Load))
    return write_result(lifter, inst, emit_access(b, at, Direction::Load, access), access.dwords());

  Value data = read_dwords(lifter, inst, inst.data(), dword_count(op.src[1]));
  if (op.has(OpFlag::High)) data = b.shr(data, 16);
  const Value old = op.has(OpFlag::Store) ? emit_access(b, at, Direction::Store, access, data)
                                          : emit_atomic(lifter, at, access, data);
  if (inst.dst.present()) write_result(lifter, inst, old, access.dwords());
}

}  // namespace shaderd
