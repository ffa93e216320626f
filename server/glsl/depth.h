#pragma once

#include <cstddef>
#include <functional>

#include "glsl/tokens.h"

// glslang, SPIRV-Tools and SPIRV-Cross recurse once for each operator in a chain and each branch in a row.
namespace shaderd::glsl {

// How deeply they may recurse on these tokens. Refuses a source that is past the limits, which also keep
// their time within a worker's.
size_t measure_depth(const Tokens& tokens);

// Runs `work` on a stack with room for that depth. The worker's sandbox allows no thread.
void with_stack_for(size_t depth, const std::function<void()>& work);

}  // namespace shaderd::glsl
