#pragma once

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/function.h"

namespace shaderd::fp {

// The routine that computes a guest operation of ops_float.def from the same operands, in any MODE. It uses
// integers alone, except that GuestRcp, GuestRsq and GuestSqrt, which are for doubles, use the host's.
const ir::Routine& emulation_of(ir::Op op, Width width);

}  // namespace shaderd::fp
