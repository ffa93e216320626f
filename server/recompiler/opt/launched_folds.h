#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A pixel shader's reduction switches on the lanes that the host has not launched, and gives them a constant.
// If nothing else reads those lanes, this makes each Reduce and Scan right without them, and returns true.
bool confine_folds_to_launched_lanes(ir::Function& function);

}  // namespace shaderd
