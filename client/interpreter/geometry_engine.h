#pragma once

#include <functional>

#include "interpreter/primitive.h"
#include "interpreter/wave.h"

namespace shaderd::v1 {
class Draw;
}

namespace shaderd::interpreter {

// Cuts a draw into groups, runs an NGG program on each, and hands on the primitives that come out, in order.
void run_geometry(Machine& machine, Program& program, const v1::Draw& draw,
                  const std::function<void(const Primitive&)>& emit);

}  // namespace shaderd::interpreter
