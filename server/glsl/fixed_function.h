#pragma once

#include "glsl/stage.h"

// What GL does to a stage's outputs, and Vulkan leaves to the shader.
namespace shaderd::glsl {

// These two are for the last stage before the rasteriser. They go after link_feedback, which captures the
// outputs as the source gave them.
void clip_by_user_planes(Stage& stage, const Limits& limits);
void remap_depth(Stage& stage);

// Copies gl_FragColor to every draw buffer. It goes after link_interfaces, so the copies are not reflected.
void broadcast_colour(Stage& stage, const Limits& limits);

}  // namespace shaderd::glsl
