#pragma once

#include "recompiler/lower/context.h"
#include "recompiler/lower/float/run_time_values.h"

namespace shaderd {

// Replaces an operation flagged ir::kFloat by what gives the guest's result on the target.
ir::Value lower_float(Lowering& lowering, fp::RunTimeValues& run_time, const ir::Inst& inst);

}  // namespace shaderd
