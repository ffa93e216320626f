#pragma once

#include <list>

#include "glsl/stage.h"

namespace shaderd::glsl {

// Matches the stages' uniforms and blocks, gathers the loose ones into one block, and gives every
// descriptor a binding and every loose uniform its locations. The stages' globals point into the result.
std::list<OpaqueParts> link_uniforms(Stages& stages, const v1::GlslProgram& program, const Limits& limits,
                                     ast::Variables& ids, v1::GlslReflection& reflection);

}  // namespace shaderd::glsl
