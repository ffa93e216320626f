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

}  // namespace shaderd::ir
