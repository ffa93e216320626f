#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Once an invocation has run a branch in a loop `limit` times, that branch takes the shortest way to the
// shader's end. Each has a count of its own, so invocations that took a branch together still do.
void limit_loops(ir::Function& function, uint32_t limit);

}  // namespace shaderd
