#pragma once

#include <string>

#include "recompiler/cfg/program.h"

namespace shaderd {

// The disassembly, block by block.
std::string list_code(const Program& program, unsigned wave_size);

// The same as a Graphviz graph.
std::string draw_graph(const Program& program, unsigned wave_size);

}  // namespace shaderd
