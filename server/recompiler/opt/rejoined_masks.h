#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// After an if and its else, EXEC is the union of the two arms' masks, which may come through phis. This uses
// the mask from before the if instead, so that one value stands for EXEC however many of those have passed.
// It then comes round a loop unchanged too, and needs no phi. Returns whether anything has changed.
bool rejoin_masks(ir::Function& function);

}  // namespace shaderd
