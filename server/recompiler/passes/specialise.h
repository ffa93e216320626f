#pragma once

#include "recompiler/passes/demand.h"
#include "recompiler/passes/lowering.h"
#include "recompiler/passes/rewriter.h"
#include "recompiler/resources/resources.h"
#include "recompiler/stages/stage.h"
#include "recompiler/waves/wave_analysis.h"

namespace shaderd {

struct SpecialiseInputs {
  const ir::Function& function;
  const Resources& resources;
  GuestStage& stage;
  // Its builder is the one in the RewriteMemory.
  Lowering& lowering;
};

// Copies the function with resources and floating point lowered for one variant, and without the selects
// whose other arm no lane sees.
void specialise_wave(const SpecialiseInputs& inputs, const LaneDemand& demand, ir::Function& to,
                     RewriteMemory& memory);

// The same, and makes each invocation a wave with one live lane.
void specialise_lane(const SpecialiseInputs& inputs, const WaveAnalysis& analysis, ir::Function& to,
                     RewriteMemory& memory);

}  // namespace shaderd
