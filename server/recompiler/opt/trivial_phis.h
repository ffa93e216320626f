#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Removes the phis that can only ever yield one value, cycles of them included. Returns whether any of those
// was used.
bool remove_trivial_phis(ir::Function& function);

}  // namespace shaderd
