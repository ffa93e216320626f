#pragma once

#include "recompiler/lower/context.h"

namespace shaderd {

// Makes each HostWave one wave. Lane n runs in invocation n mod its width, so each divergent
// value gets a copy for every lane of an invocation, and operations across lanes become subgroup operations.
ir::Function expand_lanes(const ir::Function& from, const VariantContext& context, bool helpers_write);

}  // namespace shaderd
