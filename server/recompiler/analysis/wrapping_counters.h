#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// By block: whether it heads a loop with a counter that is compared for order, and may wrap round in the
// first few thousand trips. LLVM starts many a counter one step below zero.
Vector<bool> find_wrapping_counters(const ir::Function& function);

}  // namespace shaderd
