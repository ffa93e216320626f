#pragma once

#include "common/plan.h"
#include "common/request.h"
#include "recompiler/ir/function.h"
#include "recompiler/opt/jumps.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// Finds where each descriptor comes from, and makes the plan that yields them. In `function`, a handle
// becomes a Resource, and user data and constants behind pointers become words of the draw's data. What
// computed them is left dead.
Plan track_resources(ir::Function& function, const ShaderInfo& shader, const JumpGuards& guards,
                     Resources& out);

}  // namespace shaderd
