#pragma once

#include <vector>

#include "glsl/stage.h"

// The built-in variables and functions that GL has and Vulkan lacks, in terms of those that it has.
namespace shaderd::glsl {

// What to read in place of a system value.
ast::Expression* lower_system_value(Stage& stage, const Global& global);

// `arguments` are the call's, already lowered. Returns null for a call that needs no change.
ast::Expression* lower_built_in_call(Stage& stage, const glslang::TIntermOperator& call,
                                     const ast::Type* first_type,
                                     const std::vector<ast::Expression*>& arguments);

}  // namespace shaderd::glsl
