#pragma once

#include "common/plan_machine.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Whether in this draw a V# that the shader writes overlaps another that it accesses. The plan is marked so
// that it suits only draws with the same answer, and so the usual one pays for no order between buffers.
bool find_overlap(const ir::Function& function, Plan& plan, const DrawInputs& draw, GuestMemory& memory);

}  // namespace shaderd
