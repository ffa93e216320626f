#pragma once

#include "recompiler/passes/lowering.h"
#include "recompiler/passes/rewriter.h"
#include "recompiler/waves/uniformity.h"

namespace shaderd {

// Picks the subgroup size for the full-wave model, and records it and what it needs in `context`.
void choose_subgroup(VariantContext& context);

// Makes each HostWave one wave. Lane n runs in invocation n mod its width, so each divergent
// value gets a copy for every lane of an invocation, and operations across lanes become subgroup operations.
void expand_lanes(const ir::Function& from, const ir::ValueMap<uint8_t>& live, const Uniformity& uniformity,
                  const VariantContext& context, ir::Function& to, RewriteMemory& memory);

}  // namespace shaderd
