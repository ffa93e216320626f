#pragma once

#include "recompiler/analysis/lane_demand.h"
#include "recompiler/opt/jumps.h"

namespace shaderd {

// Copies what some lane depends on. That drops dead code and the history of reused registers, and folds what
// the lifter could not see past phis and masks.
void simplify(ir::Function& function, JumpGuards& guards, LaneDemand::Helpers helpers);

// The same for the models that keep waves, without the selects whose other arm no lane sees.
ir::Function simplify_for_wave(const ir::Function& function, LaneDemand::Helpers helpers);

}  // namespace shaderd
