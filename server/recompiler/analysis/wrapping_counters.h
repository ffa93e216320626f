#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// If `inst` compares a loop's counter for order, and that may wrap round within some thousands of trips: the
// loop's header. LLVM starts many an unsigned counter one step below zero.
BlockId loop_of_wrapping_counter(const ir::Function& function, const ir::Inst& inst);

}  // namespace shaderd
