#pragma once

#include "recompiler/lower/context.h"
#include "recompiler/lower/float/run_time_values.h"

namespace shaderd {
class ResourceLowering;
}

namespace shaderd::images {

// Replaces an operation flagged ir::kImage by accesses to the host's views, for each kind of T# and S# that
// its handles may stand for.
ir::Value lower(Lowering& lowering, ResourceLowering& resources, fp::RunTimeValues& run_time,
                const ir::Inst& inst);

}  // namespace shaderd::images
