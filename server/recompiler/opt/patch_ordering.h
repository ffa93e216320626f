#pragma once

#include "recompiler/analysis/patch_values.h"

namespace shaderd {

// A patch's lanes run in lockstep, so compilers leave out barriers that its invocations need. This puts one
// wherever two lanes may meet at a word of LDS, of the off-chip ring or of the factors, and one of them
// writes. The guest's own barriers stay only if it writes other memory.
void order_patch_accesses(ir::Function& function, const PatchValues& values);

}  // namespace shaderd
