#pragma once

#include "interpreter/wave.h"

namespace shaderd::interpreter {

void dispatch(Machine& machine, Program& program, const std::array<uint32_t, 3>& groups);

}  // namespace shaderd::interpreter
