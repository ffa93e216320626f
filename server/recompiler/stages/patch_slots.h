#pragma once

#include "recompiler/lower/context.h"

namespace shaderd {

// Lowers a ClaimSlot: takes the next place that is free, and tells the patch's other invocations and the
// evaluation stage.
ir::Value claim_slot(Lowering& lowering);

// Lowers a CheckSlot, which follows a program's last use of its slot: tells the caller if a later patch has
// taken the place meanwhile.
void check_slot(Lowering& lowering, const ir::Inst& inst);

}  // namespace shaderd
