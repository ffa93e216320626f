#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Turns networks of lane moves back into the reductions and scans that they were compiled from, and moves
// between fixed pairs of lanes into butterflies. A host has faster operations for those than for any shuffle.
void recover_reductions(ir::Function& function);

}  // namespace shaderd
