#pragma once

#include "common/plan_machine.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Whether in this draw memory that the shader writes may overlap another V# or pointer that it accesses. The
// plan is marked so that it suits only draws with the same answer, and so the usual one pays for no order
// between buffers.
bool find_overlap(const ir::Function& function, Plan& plan, const DrawInputs& draw, GuestMemory& memory);

}  // namespace shaderd
