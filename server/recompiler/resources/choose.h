#pragma once

#include "recompiler/ir/builder.h"

namespace shaderd {

// A select that builds only the arm that a constant condition picks. With it, the code for a descriptor
// that is known and for one that is read at run time is written once.
template <typename Yes, typename No>
ir::Value choose(ir::Builder& b, ir::Value condition, Yes yes, No no) {
  if (condition == ir::kTrue) return yes();
  if (condition == ir::kFalse) return no();
  const ir::Value if_true = yes();
  return b.select(condition, if_true, no());
}

}  // namespace shaderd
