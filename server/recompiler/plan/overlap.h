#pragma once

#include "common/plan.h"
#include "recompiler/ir/function.h"

namespace shaderd {

enum class Overlap : uint8_t {
  Harmless,  // nothing is written, or there is only one buffer
  Checked,   // the plan now takes its V#s to be apart, and fails its guard on a draw where they are not
  Unknown,   // only the GPU knows where a pointer leads
};

// Whether one buffer may show what the shader stores through another.
Overlap guard_against_overlap(const ir::Function& function, Plan& plan);
// Turns that guard round, for code that keeps all buffers in order.
void allow_overlap(Plan& plan);

}  // namespace shaderd
