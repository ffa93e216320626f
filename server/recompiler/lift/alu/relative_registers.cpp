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

Reach reach_of(ir::Builder& b, unsigned code, Value offset) {
  // An instruction can name a special register, but cannot move on from one.
  const unsigned limit = is_vgpr(code) ? operand::kVgpr0 + operand::kVgprCount
                                       : std::max<unsigned>(operand::kSgprCount, code + 1);
  const uint32_t last = ir::upper_bound(b.function(), offset);
  return {b.constant_of(offset).value_or(0), std::min(last, limit - code - 1) + 1, last >= limit - code};
}

Value read_code(Lifter& lifter, unsigned code) {
  return is_vgpr(code) ? lifter.vector_in_all_lanes(code - operand::kVgpr0) : lifter.scalar(code);
}

}  // namespace

Displacement displacement_of(Lifter& lifter, Opcode opcode) {
  using enum Opcode;
  const Value m0 = lifter.scalar(operand::kM0);
  switch (opcode) {
  case s_movrels_b32:
  case s_movrels_b64:
  case v_movrels_b32: return {.source = m0};
  case s_movreld_b32:
  case s_movreld_b64:
  case v_movreld_b32: return {.destination = m0};
  case v_movrelsd_b32: return {m0, m0};
  case s_movrelsd_2_b32:
  case v_movrelsd_2_b32:
  case v_swaprel_b32: return {lifter.b.ufield(m0, 0, 10), lifter.b.ufield(m0, 16, 10)};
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
    const Value chosen = b.equal(offset, i);
    if (is_vgpr(code)) {
      lifter.set_vector_where(b.logical_and(lanes, chosen), code + i - operand::kVgpr0, value);
    } else {
      lifter.set_scalar(code + i, b.select(chosen, value, lifter.scalar(code + i)));
    }
  }
}

}  // namespace shaderd::alu
