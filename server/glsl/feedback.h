#pragma once

#include "glsl/stage.h"

// What happens to a vertex on leaving the last stage before the rasteriser.
namespace shaderd::glsl {

// Marks the outputs that transform feedback captures. It may add outputs, so it goes before locations.
void link_feedback(Stage& stage, const v1::GlslProgram& program, const Limits& limits,
                   v1::GlslReflection& reflection);

// Goes after link_feedback, which captures the position as the source gave it.
void remap_depth(Stage& stage);

}  // namespace shaderd::glsl
