#pragma once

#include <span>

#include "recompiler/cfg/graph.h"

namespace shaderd {

// Blocks with no guest code that a stage puts around its program, for what the hardware does before the
// first instruction and after the last. The entry leads to the first. With none, it leads to the code.
struct Scaffold {
  // As a successor, the program's first instruction.
  static constexpr BlockId kCode = kNoBlock - 1;

  std::span<const Successors> blocks;
  // Where each s_endpgm leads, if anywhere.
  BlockId ending = kNoBlock;
};

}  // namespace shaderd
