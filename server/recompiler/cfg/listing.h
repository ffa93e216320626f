#pragma once

#include <string>

#include "recompiler/cfg/program.h"

namespace shaderd {

// The disassembly: for each block in turn, a line with its name and then one for each instruction.
std::string list_code(const Program& program, unsigned wave_size);

// The same as a Graphviz graph.
std::string draw_graph(const Program& program, unsigned wave_size);

}  // namespace shaderd
