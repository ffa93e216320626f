#pragma once

#include "recompiler/ir/builder.h"
#include "recompiler/support/budget.h"

namespace shaderd::ir {

// A simpler value that equals `inst`, or none. A commutative operation has its constant second.
Value fold(Builder& builder, const Inst& inst);

// The same for the operations of ops_float.def.
Value fold_float(Builder& builder, const Inst& inst);

// A word with the same low half. An instruction on halves leaves the rest of its register alone, and
// compilers go on to choose, mask and read whole registers. What was there before then seems to matter.
Value without_upper_half(Builder& builder, Value word, int depth = budget::kFieldDepth);

}  // namespace shaderd::ir
