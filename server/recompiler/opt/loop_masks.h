#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// LLVM does not save EXEC before a loop. It gathers the lanes that leave in a second mask, and joins the two
// afterwards. This puts the mask that the loop began with for that union, so that later passes see EXEC
// restored.
void restore_masks_after_loops(ir::Function& function);

}  // namespace shaderd
