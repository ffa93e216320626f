#pragma once

#include <array>
#include <cstdint>

#include "recompiler/ir/op.h"

namespace shaderd::ir {

using LaneWords = std::array<uint32_t, 64>;

// evaluate() in each lane of a wave. Returns false for an operation that it does not know.
bool evaluate_lanes(Op op, const std::array<const LaneWords*, 4>& operands, LaneWords& results);

}  // namespace shaderd::ir
