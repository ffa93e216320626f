#pragma once

#include "recompiler/ir/float_mode.h"
#include "recompiler/lift/alu/bits.h"

namespace shaderd::alu {

// What a vector instruction computes in one lane, between the modifiers of its sources and those of its
// destination. A packed instruction is two of these.
//
// A 16-bit integer arrives extended as its type says, a half as the single of the same value, and anything
// wider than a word as a vector. Results return in the same way. v_pack_b32_f16 gets the bits of its halves.
struct Operation {
  ir::Builder& b;
  Opcode opcode;
  Value mode;
  bool clamp;
  Value x{};
  Value y{};
  Value z{};
  // The lane's bit of a mask that is read, and of one that is written.
  Value mask = ir::kFalse;
  Value carry = ir::kFalse;
  // Whether the result is one of the sources, which MODE does not flush again.
  bool passes_source = false;

  const OpcodeInfo& info() const { return shaderd::info(opcode); }
};

constexpr fp::Width width_of(OperandType type) {
  return type == OperandType::F16   ? fp::Width::Half
         : type == OperandType::F64 ? fp::Width::Double
                                    : fp::Width::Single;
}

constexpr ir::With with(fp::Width width) { return {static_cast<uint32_t>(width)}; }

// Each family passes an opcode that it does not know to the next, and the last refuses it.
Value integer_result(Operation& op);
Value bytewise_result(Operation& op);

Value float_result(Operation& op);
Value division_result(Operation& op);
Value conversion_result(Operation& op);

// A Bool. The first source of a class test keeps its own format.
Value comparison_result(const Operation& op);

// Applies an output modifier: omod is 1 to 3.
Value scale_result(const Operation& op, fp::Width width, unsigned omod, Value result);

}  // namespace shaderd::alu
