#include <algorithm>

#include "recompiler/ir/range.h"
#include "recompiler/lift/alu/registers.h"

namespace shaderd::alu {
namespace {

using ir::Value;

bool is_vgpr(unsigned code) { return code >= operand::kVgpr0; }

// The offsets that may be taken and that stay inside the register file.
struct Reach {
  uint32_t first;
  uint32_t end;
  bool may_leave;
};

// An instruction can name a special register, but cannot move on from one.
uint32_t registers_from(unsigned code) {
  return (is_vgpr(code) ? operand::kVgpr0 + operand::kVgprCount
                        : std::max<unsigned>(operand::kSgprCount, code + 1)) -
         code;
}

Reach reach_of(ir::Builder& b, unsigned code, Value offset) {
  const uint32_t last = ir::upper_bound(b.function(), offset);
  const uint32_t room = registers_from(code);
  return {b.constant_of(offset).value_or(0), std::min(last, room - 1) + 1, last >= room};
}

Value read_code(Lifter& lifter, unsigned code) {
  return is_vgpr(code) ? lifter.vector_in_all_lanes(code - operand::kVgpr0) : lifter.scalar(code);
}

}  // namespace

Displacement displacement_of(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  using enum Opcode;
  const Value m0 = lifter.scalar(operand::kM0);
  switch (inst.opcode) {
  case s_movrels_b32:
  case s_movrels_b64:
  case v_movrels_b32: return {.source = m0};
  case s_movreld_b32:
  case s_movreld_b64:
  case v_movreld_b32: return {.destination = m0};
  case v_movrelsd_b32: return {m0, m0};
  case s_movrelsd_2_b32:
  case v_movrelsd_2_b32:
  case v_swaprel_b32: {
    const Value from = b.ufield(m0, 0, 10);
    const Value to = b.ufield(m0, 16, 10);
    const Value has_source = b.uless(from, registers_from(inst.src[0].code));
    return {from, to, b.logical_and(has_source, b.uless(to, registers_from(inst.dst.code)))};
  }
  default: return {};
  }
}

Value read_relative(Lifter& lifter, unsigned code, Value offset) {
  ir::Builder& b = lifter.b;
  const Reach reach = reach_of(b, code, offset);
  Value result = reach.may_leave ? read_code(lifter, is_vgpr(code) ? operand::kVgpr0 : 0) : Value{};
  // From the top down, so that a run of registers that were never written folds to one choice.
  for (uint32_t end = reach.end; end > reach.first; --end) {
    const Value candidate = read_code(lifter, code + end - 1);
    if (end < reach.end && candidate == read_code(lifter, code + end)) continue;
    result = result ? b.select(b.uless(offset, end), candidate, result) : candidate;
  }
  return result;
}

void write_relative(Lifter& lifter, unsigned code, Value offset, Value value, Value lanes) {
  ir::Builder& b = lifter.b;
  const Reach reach = reach_of(b, code, offset);
  for (uint32_t i = reach.first; i < reach.end; ++i) {
    const Value chosen = b.logical_and(lanes, b.equal(offset, i));
    if (is_vgpr(code)) {
      lifter.set_vector_where(chosen, code + i - operand::kVgpr0, value);
    } else {
      lifter.set_scalar(code + i, b.select(chosen, value, lifter.scalar(code + i)));
    }
  }
}

}  // namespace shaderd::alu
