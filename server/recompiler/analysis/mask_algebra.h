#pragma once

#include "recompiler/analysis/literal.h"

namespace shaderd {

// Whether no launched lane has both masks set. It tries every case of the few Bools that they were last
// combined from, so it may miss a reason that lies further back.
bool are_disjoint(const ir::Function& function, Literal x, Literal y);

}  // namespace shaderd
