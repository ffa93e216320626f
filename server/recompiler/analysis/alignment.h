#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// How many of a value's low bits are zero in `lanes`, up to `most`. The function must be complete.
uint32_t zero_low_bits(const ir::Function& function, ir::Value value, ir::Value lanes, uint32_t most);

}  // namespace shaderd
