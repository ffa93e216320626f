#pragma once

#include "recompiler/analysis/wave_analysis.h"
#include "recompiler/lower/memory/lower.h"

namespace shaderd {

// Replaces the operations that are flagged kStage. One that it emits again is left for the SPIR-V writer.
class StageLowering {
 public:
  virtual ~StageLowering() = default;
  virtual ir::Value lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) {
    return lowering.b.emit(inst);
  }
};

// Copies the function with memory, images, floats and the stage's operations lowered for one variant. In the
// one-lane model each invocation becomes `lane`, a wave with one live lane.
ir::Function specialise(const ir::Function& function, const Resources& resources, const LoneLane& lane,
                        StageLowering& stage, Lowering& lowering);

}  // namespace shaderd
