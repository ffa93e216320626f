#pragma once

#include "recompiler/analysis/lane_demand.h"

namespace shaderd {

// An if may use as scratch a register that its else has yet to read, since the two have different lanes. That
// ties the else to the if's last write and to a phi, and hides all that was known of the register.
//
// Gives each operand the value from before the writes that its lanes took no part in. Returns whether any
// changed, which outdates `demand`.
bool bypass_unseen_writes(ir::Function& function, const LaneDemand& demand);

}  // namespace shaderd
