#pragma once

#include "recompiler/analysis/convergence.h"
#include "recompiler/lift/stages/stage.h"
#include "recompiler/lower/context.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// Picks the cheapest model that is exact, and records it and what it needs in `lowering`. `observer` is what
// the analysis found in the shader alone.
void choose_wave_model(std::string_view observer, const StageFacts& stage, const Resources& resources,
                       Lowering& lowering);

// Once the model is chosen: lets waves simply end before a barrier, if the host's then does as the guest's.
void allow_early_exits(BarrierFlow flow, VariantContext& context);

}  // namespace shaderd
