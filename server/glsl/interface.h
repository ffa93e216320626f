#pragma once

#include "glsl/stage.h"

namespace shaderd::glsl {

// Matches each stage's inputs with the outputs of the one before, and gives all of them locations.
void link_interfaces(Stages& stages, const v1::GlslProgram& program, const Limits& limits,
                     v1::GlslReflection& reflection);

}  // namespace shaderd::glsl
