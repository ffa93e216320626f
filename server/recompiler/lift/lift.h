#pragma once

#include "recompiler/cfg/program.h"
#include "recompiler/lift/stages/stage.h"

namespace shaderd {

// What lifting leaves for the passes that follow it closely.
struct LiftedValues {
  Vector<ir::Value> jump_indices;  // the JumpIndex of each of the program's jumps
  Vector<ir::Value> scalar_tests;
  Vector<ir::Value> moving_lanes;
  ir::Value starting_lanes;
  std::array<ir::Value, 2> draw_indices;
};

// Translates each instruction into SSA, in a new function over the program's graph. For
// `tests_for_inert_buffers`, see Lifter.
LiftedValues lift(const Program& program, ShaderInfo& shader, StageFacts& stage, bool tests_for_inert_buffers,
                  ir::Function& function);

}  // namespace shaderd
