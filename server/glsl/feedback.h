#pragma once

#include "glsl/stage.h"

namespace shaderd::glsl {

// Marks the last vertex stage's outputs that transform feedback captures. It may add outputs, so it goes
// before locations.
void link_feedback(Stage& stage, const v1::GlslProgram& program, const Limits& limits,
                   v1::GlslReflection& reflection);

}  // namespace shaderd::glsl
