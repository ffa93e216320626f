#pragma once

#include <string>

#include "recompiler/isa/instruction.h"

namespace shaderd {

// The instruction as LLVM prints it. `wave_size` is the one that it was decoded with.
std::string disassemble(const Instruction& instruction, unsigned wave_size);

}  // namespace shaderd
