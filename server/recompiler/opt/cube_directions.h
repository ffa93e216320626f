#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// The guest projects a direction onto a cube's face before it samples, where a host takes the direction. This
// gives each sample of such coordinates its ImageAddress::direction.
void recover_cube_directions(ir::Function& function);

}  // namespace shaderd
