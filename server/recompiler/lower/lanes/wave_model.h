#pragma once

#include "recompiler/lift/stages/stage.h"
#include "recompiler/lower/context.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// Picks the cheapest model that is exact, and records it and what it needs in `lowering`. `observer` is what
// the analysis found in the shader alone.
void choose_wave_model(std::string_view observer, const StageFacts& stage, const Resources& resources,
                       Lowering& lowering);

}  // namespace shaderd
