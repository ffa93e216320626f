#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "recompiler/ir/builder.h"

namespace shaderd::ir {

// The result of an integer or Bool operation on known operands, or nothing for any other operation.
std::optional<uint32_t> evaluate(Op op, const std::array<uint32_t, 4>& operands);

// A simpler value that equals `inst`, or none. A commutative operation has its constant second.
Value fold(Builder& builder, const Inst& inst);

// The same for the operations of ops_float.def.
Value fold_float(Builder& builder, const Inst& inst);

// A number that `value` never exceeds, from the few instructions that lead to it.
uint32_t upper_bound(const Function& function, Value value, int depth = 4);

}  // namespace shaderd::ir
