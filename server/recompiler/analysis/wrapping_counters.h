#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Whether a loop has a counter that is compared for order, and may wrap round within some thousands of trips.
enum class Wrapping : uint8_t {
  Never,
  OnTheWay,  // to its limit. LLVM starts many an unsigned counter one step below zero
  ToEnd,     // as in `for (uint i = n - 1; i < n; --i)`
};

// By the block that heads the loop.
Vector<Wrapping> find_wrapping_counters(const ir::Function& function);

}  // namespace shaderd
