#pragma once

#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// A program that runs in groups lays its LDS out for the largest group that its state allows. A smaller one
// leaves most of that unwritten, yet the host runs fewer groups at once for all that it declares.
//
// Moves together the parts that some store can reach, and shrinks `lds_bytes` to them. A load from anywhere
// else finds garbage as before, or zero if it was out of range.
void close_lds_gaps(ir::Function& function, ShaderInfo& shader);

}  // namespace shaderd
