#pragma once

#include "glsl/stage.h"

namespace shaderd::glsl {

// Rewrites a stage of a linked program into a tree that obeys Vulkan's rules, and emits that.
v1::GlslModule lower_stage(Stage& stage, ast::Variables& ids);

}  // namespace shaderd::glsl
