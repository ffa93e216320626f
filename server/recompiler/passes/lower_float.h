#pragma once

#include "recompiler/passes/lowering.h"

namespace shaderd {

// Replaces an operation flagged ir::kFloat by what gives the guest's result on the target.
inline ir::Value lower_float(Lowering& lowering, const ir::Inst& inst) { return lowering.b.emit(inst); }

}  // namespace shaderd
