#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Whether two patches of one draw, each of so many lanes, may take different ways through a hull program.
bool branches_by_patch(const ir::Function& function, uint32_t lanes);

}  // namespace shaderd
