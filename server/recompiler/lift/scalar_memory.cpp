// SMEM.

#include <algorithm>
#include <utility>

#include "recompiler/ir/group.h"
#include "recompiler/lift/memory_access.h"

namespace shaderd {
namespace {

using ir::Direction;
using ir::Value;

// A buffer or a base address, and an offset from it.
class ScalarAddress {
 public:
  ScalarAddress(Lifter& lifter, const Instruction& inst) : b_(lifter.b) {
    int32_t immediate = inst.memory.offset & ~3;
    if (inst.resource().type == OperandType::B128) {
      buffer_ = read_descriptor(lifter, inst, inst.resource(), ResourceKind::ScalarBuffer, 0);
    } else {
      base_ = {lifter.read(inst, inst.resource(), 0), lifter.read(inst, inst.resource(), 1)};
      if (immediate < 0) base_ = add_signed(b_, base_, std::exchange(immediate, 0));
      displacement_ = std::exchange(immediate, 0);
    }
    // The register of a scalar scratch access counts 64 bytes.
    const Value in_register =
        b_.shl(lifter.read(inst, inst.soffset()), inst.info().has(OpFlag::Private) ? 6 : 0);
    offset_ = b_.add(in_register, immediate);
  }

  Value load(uint32_t dword) const {
    const ir::Displacement displacement{.bytes = displacement_ + 4 * dword};
    if (!buffer_) return b_.scalar_load({displacement.imm()}, base_.low, base_.high, offset_);
    if (b_.constant_of(offset_)) return b_.scalar_buffer_load(buffer_, b_.add(offset_, 4 * dword));
    return b_.scalar_buffer_load({ir::ScalarField{.dword = dword}.imm()}, buffer_, offset_);
  }

  // As a vector instruction would reach it.
  MemoryOperand operand(Value lanes, uint32_t dword = 0) const {
    const Value offset = b_.bit_and(offset_, ~3U);
    if (!buffer_) {
      const Pointer start = add_unsigned(b_, base_, offset);
      return at_pointer(b_, lanes, add_unsigned(b_, start, b_.constant(displacement_ + 4 * dword)));
    }
    const Value address = b_.vector({.type = ir::Type::Vector3}, 0, b_.add(offset, 4 * dword), 0);
    return {ir::Op::LoadGlobal, lanes, buffer_, address};
  }

 private:
  ir::Builder& b_;
  Value buffer_;
  Pointer base_;
  Value offset_;
  uint32_t displacement_ = 0;
};

void lift_load(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const ScalarAddress address(lifter, inst);
  const bool may_change = inst.memory.glc || lifter.has_scalar_stores();
  for (uint32_t i = 0; i < dword_count(inst.dst.type); ++i) {
    Value word = address.load(i);
    if (may_change)
      word = b.reloaded(word,
                        emit_access(b, address.operand(ir::kTrue, i), Direction::Load, {.coherent = true}));
    lifter.write(inst.dst, word, i);
  }
}

// A wave does these once, whatever EXEC says, so its first lane stands for it.
void lift_write(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const MemoryOperand at = ScalarAddress(lifter, inst).operand(b.equal(b.lane_id(), 0));
  const ir::Access access = plain_access(inst);
  const Value data = read_dwords(lifter, inst, inst.data(), dword_count(inst.info().src[1]));
  const Value old =
      emit_access(b, at, inst.info().has(OpFlag::Store) ? Direction::Store : Direction::Atomic, access, data);
  for (uint32_t i = 0; inst.dst.present() && i < access.dwords(); ++i)
    lifter.write(inst.dst, b.read_lane(b.extract({i}, old), 0), i);
}

}  // namespace

void lift_scalar_memory(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  if (inst.info().has(OpFlag::Load)) return lift_load(lifter, inst);
  if (inst.info().has(OpFlag::Store | OpFlag::Atomic)) return lift_write(lifter, inst);
  switch (inst.opcode) {
  case Opcode::s_memtime:
  case Opcode::s_memrealtime: {
    const Value time =
        b.clock({inst.opcode == Opcode::s_memtime ? ir::kCycles : ir::kRealTime, ir::Type::Vector2});
    for (uint32_t i = 0; i < 2; ++i) lifter.write(inst.dst, b.extract({i}, time), i);
    break;
  }
  case Opcode::s_get_waveid_in_workgroup: lifter.write(inst.dst, b.wave_index()); break;
  // What is left writes back or invalidates a cache.
  default: b.memory_fence();
  }
}

}  // namespace shaderd
