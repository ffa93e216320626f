#pragma once

#include "recompiler/lower/context.h"

namespace shaderd {

// Turns a StoreFactors into stores to the host's tessellation levels.
void lower_factors(Lowering& lowering, const ir::Inst& inst);

}  // namespace shaderd
