#include <algorithm>

#include "recompiler/lift/alu/registers.h"

namespace shaderd::alu {
namespace {

using ir::Value;

enum Register : unsigned {
  kMode = 1,
  kStatus = 2,
  kMemoryBases = 15,
  kFlatScratchLow = 20,
  kFlatScratchHigh = 21,
  kShaderCycles = 29,
};

struct RegisterField {
  unsigned id;
  unsigned offset;
  unsigned width;

  uint32_t mask() const { return ~0U >> (32 - width) << offset; }
};

RegisterField field_of(const Instruction& inst) {
  if (inst.opcode == Opcode::s_round_mode) return {kMode, 0, 4};
  if (inst.opcode == Opcode::s_denorm_mode) return {kMode, 4, 4};
  const unsigned bits = inst.alu.simm16;
  const unsigned offset = bits >> 6 & 31;
  return {bits & 63, offset, std::min((bits >> 11) + 1, 32 - offset)};
}

Value read_status(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  constexpr uint32_t kExecZero = 1 << 9;
  constexpr uint32_t kVccZero = 1 << 10;
  constexpr uint32_t kValid = 1 << 16;
  const Value scc = b.select(lifter.scc(), kValid | 1, kValid);
  const Value exec = b.select(lifter.any_bit(operand::kExecLo), 0, kExecZero);
  const Value vcc = b.select(lifter.any_bit(operand::kVccLo), 0, kVccZero);
  return b.bit_or(b.bit_or(scc, exec), b.bit_or(vcc, b.absent_register({kStatus})));
}

Value read_register(Lifter& lifter, unsigned id) {
  ir::Builder& b = lifter.b;
  switch (id) {
  case kMode: return lifter.mode();
  case kStatus: return read_status(lifter);
  case kMemoryBases: return b.constant(0x80007000);
  case kFlatScratchLow:
  case kFlatScratchHigh: return lifter.flat_scratch(id - kFlatScratchLow);
  case kShaderCycles:
    if (lifter.shader().chip != Chip::Gfx1030) break;
    return b.ufield(b.extract({0}, b.clock({.type = ir::Type::Vector2})), 0, 20);
  }
  return b.absent_register({id});
}

}  // namespace

uint32_t mode_bits_written(const Instruction& inst) {
  using enum Opcode;
  const bool writes = inst.opcode == s_setreg_b32 || inst.opcode == s_setreg_imm32_b32 ||
                      inst.opcode == s_round_mode || inst.opcode == s_denorm_mode;
  return writes && field_of(inst).id == kMode ? field_of(inst).mask() : 0;
}

void lift_hardware_register(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const RegisterField field = field_of(inst);
  if (inst.opcode == Opcode::s_getreg_b32)
    return lifter.write(inst.dst, b.ufield(read_register(lifter, field.id), field.offset, field.width));

  const Value bits = inst.src[0].present() ? lifter.read(inst, inst.src[0]) : b.constant(inst.alu.simm16);
  if (field.id == kMode) lifter.set_mode(field.mask(), b.shl(bits, field.offset));
  if (field.id == kFlatScratchLow || field.id == kFlatScratchHigh) {
    const unsigned half = field.id - kFlatScratchLow;
    lifter.set_flat_scratch(half, b.insert_field(lifter.flat_scratch(half), bits, field.offset, field.width));
  }
}

}  // namespace shaderd::alu
