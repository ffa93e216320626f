#pragma once

#include "recompiler/passes/lowering.h"

namespace shaderd {

// What one patch takes of the factor ring.
uint32_t factor_bytes(Tessellator::Domain domain);

// Turns a StoreFactors into stores to the host's tessellation levels.
void lower_factors(Lowering& lowering, const ir::Inst& inst);

}  // namespace shaderd
