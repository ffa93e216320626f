#pragma once

#include "recompiler/ir/builder.h"

namespace shaderd::ir {

// A simpler value that equals `inst`, or none. A commutative operation has its constant second.
Value fold(Builder& builder, const Inst& inst);

// The same for the operations of ops_float.def.
Value fold_float(Builder& builder, const Inst& inst);

}  // namespace shaderd::ir
