#pragma once

#include "common/request.h"
#include "recompiler/ir/function.h"

// A slot of patch memory stands for one of the guest's groups: its part of the off-chip ring, and then its
// LDS. So the guest's own address arithmetic runs unchanged, whatever layout its compiler chose.
namespace shaderd {

// Points a hull program's accesses to LDS and to the off-chip ring at its slot, and makes those to the factor
// ring StoreFactors. `lanes` run for each patch. Returns how the patches share memory.
PatchMemory place_hull_memory(ir::Function& function, const ShaderInfo& shader, uint32_t lanes);

// The same for a domain program, which has only the off-chip ring.
void place_domain_memory(ir::Function& function);

// For either, if it runs in groups. Those have LDS of their own, and both rings in pass memory.
void place_group_rings(ir::Function& function, const ShaderInfo& shader);

}  // namespace shaderd
