#pragma once

#include <cstdint>
#include <unordered_map>

#include "common/request.h"
#include "interpreter/memory.h"
#include "recompiler/isa/instruction.h"

namespace shaderd::interpreter {

// One stage's shader, with the state that it is launched in.
class Program {
 public:
  Program(const ShaderInfo& shader, const DrawInputs& inputs) : shader(shader), inputs(inputs) {}

  // From the shader's own code, or else from memory. Fails if there is no valid instruction.
  const Instruction& fetch(uint64_t pc, const Memory& memory);

  const ShaderInfo shader;
  const DrawInputs inputs;

 private:
  Instruction decode_at(uint64_t pc, const Memory& memory) const;

  std::unordered_map<uint64_t, Instruction> decoded_;
};

}  // namespace shaderd::interpreter
