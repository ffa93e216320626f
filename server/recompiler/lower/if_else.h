#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A wave runs an if and then its else, each behind a branch of its own. An invocation takes just one, but a
// driver does not see that, and keeps what either needs alive through the other.
//
// Wherever the way into a join decides the branch out of it, this gives the lanes that skip the else a copy
// of the join. The function then lies over `graph`, if there was any.
void recover_if_else(ir::Function& function, Graph& graph);

}  // namespace shaderd
