#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A pixel shader tracks its live lanes in a mask: the covered ones, less those that it has killed. The others
// matter only in what their quads read from them. This wraps the mask in Live for every other use, so that
// the one-lane model drops it.
//
// Where a quad may read a lane after it is killed, the early exit for a dead wave becomes a Demote.
void release_helper_lanes(ir::Function& function);

}  // namespace shaderd
