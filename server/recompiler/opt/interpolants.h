#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Turns each pair of interpolation steps that selects and phis hid from the lifter into one of the host's
// inputs.
void recover_interpolants(ir::Function& function);

}  // namespace shaderd
