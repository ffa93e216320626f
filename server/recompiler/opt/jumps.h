#pragma once

#include <vector>

#include "common/plan.h"
#include "recompiler/cfg/program.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// A value that a plan can compute, and that the analysis took to be `expected`.
struct Guard {
  ir::Value value;
  uint32_t expected = 0;
};

// What a plan has to check on each draw, because the shader's code was found by reading it.
struct JumpGuards {
  Vector<Guard> values;
  std::vector<CodeGuard> code;
};

struct JumpInputs {
  const ShaderInfo& shader;
  const DrawInputs& draw;
  GuestMemory& memory;
  const Program& program;
  std::span<const ir::Value> jump_indices;
};

// Works out where each indirect jump can go, from the instructions that compute its address. An address may
// depend on the code's own, on user data and on memory, and on one choice made at run time: a bounded table
// index, an offset into a buffer, a select or a phi.
//
// Returns true if the program already has exactly those targets. Each JumpIndex has then become its choice.
// Otherwise `targets` has grown, and the program has to be discovered and lifted again.
bool resolve_jumps(const JumpInputs& inputs, ir::Function& function, JumpTargets& targets,
                   JumpGuards& guards);

}  // namespace shaderd
