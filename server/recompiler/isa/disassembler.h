#pragma once

#include <string>

#include "recompiler/isa/instruction.h"

namespace shaderd {

// The instruction as LLVM prints it. `wave_size` and `chip` are those that it was decoded with.
std::string disassemble(const Instruction& instruction, unsigned wave_size, Chip chip = Chip::Gfx1013);

}  // namespace shaderd
