#pragma once

#include "interpreter/wave.h"

namespace shaderd::test {

// The lanes in which the recompiler is known to give another result than measurements of the hardware, and so
// than the interpreter. Those are not compared. Each rule goes when its fault does.
uint64_t lanes_with_known_fault(const interpreter::Wave& wave, const Instruction& inst);

}  // namespace shaderd::test
