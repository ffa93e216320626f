#pragma once

#include "recompiler/passes/lowering.h"
#include "recompiler/passes/rewriter.h"
#include "recompiler/waves/uniformity.h"

namespace shaderd {

// Makes the control invocations of one patch the first lanes of a wave. A host subgroup may hold several
// patches or part of one, so they see each other through an output instead.
void expand_patch_lanes(const ir::Function& from, const ir::ValueMap<uint8_t>& live,
                        const Uniformity& uniformity, const VariantContext& context, ir::Function& to,
                        RewriteMemory& memory);

}  // namespace shaderd
