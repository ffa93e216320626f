#pragma once

#include "common/plan.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// A value that a plan can compute, and that the analysis took to be `expected`. See also CodeGuard.
struct Guard {
  ir::Value value;
  uint32_t expected = 0;
};

}  // namespace shaderd
