#pragma once

#include "recompiler/ir/float_mode.h"
#include "recompiler/lower/context.h"
#include "recompiler/lower/float/run_time_values.h"

namespace shaderd {

// What a module asks the host to do with the denormals of one width: what the shader's MODE says at entry,
// where the target offers that.
enum class HostDenormals : uint8_t { Unspecified, Flush, Preserve, FlushUnasked };
HostDenormals host_denormals(const VariantContext& context, fp::Width width);

// Replaces an operation flagged ir::kFloat by what gives the guest's result on the target.
ir::Value lower_float(Lowering& lowering, fp::RunTimeValues& run_time, const ir::Inst& inst);

}  // namespace shaderd
