#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Whether some waves of a group may come to a barrier that others skip, or come to it more often.
bool has_divergent_barrier(const ir::Function& function);

}  // namespace shaderd
