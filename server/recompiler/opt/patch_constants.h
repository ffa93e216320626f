#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Replaces what is the same in every patch. That settles most of a hull program's masks, votes and branches.
// Returns the lanes that have to run: the patch's `threads`, or the whole wave if the program reads past
// them, as a reduction does.
uint32_t fold_patch_constants(ir::Function& function, uint32_t threads);

}  // namespace shaderd
