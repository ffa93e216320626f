#pragma once

#include <vector>

#include "recompiler/cfg/program.h"
#include "recompiler/stages/stage.h"

namespace shaderd {

// Fills the function that the lifter's builder has begun. `jump_indices` receives the JumpIndex of each of
// the program's jumps.
void lift(const ShaderInfo& shader, const Program& program, GuestStage& stage, Lifter& lifter,
          std::vector<ir::Value>& jump_indices);

}  // namespace shaderd
