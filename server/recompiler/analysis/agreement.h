#pragma once

#include "recompiler/analysis/uniformity.h"

namespace shaderd {

// Whether `value` is the same in all the lanes of a mask. Compilers keep a loop's float counter in a VGPR,
// where it goes stale in the lanes that have left, so Uniformity takes it for divergent. This follows the
// value and the mask back together, through the phis of both, and assumes of each loop what it has to show.
bool agrees_within(const ir::Function& function, const Uniformity& uniformity, ir::Value value,
                   ir::Value mask);

}  // namespace shaderd
