#pragma once

#include "recompiler/ir/function.h"
#include "recompiler/passes/lowering.h"

namespace shaderd {

// Whether some waves of a group may come to a barrier that others skip, or come to it more often.
bool has_divergent_barrier(const ir::Function& function);
void list_divergent_barrier(const VariantContext& context);

}  // namespace shaderd
