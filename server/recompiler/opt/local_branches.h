#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A shader that needs its whole wave in a few places seldom needs it at every branch. Where a branch only
// skips masked work, and nothing under it observes another lane, this leaves it to each invocation: its vote
// becomes a LocalAny, and a Reconverge follows its region. With `loops_need_wave`, no loop is local.
void localise_branches(ir::Function& function, bool loops_need_wave);

}  // namespace shaderd
