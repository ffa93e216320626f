#pragma once

#include "glsl/tokens.h"

namespace shaderd::glsl {

// Follows drivers, where glslang's preprocessor follows the letter of each version: every version has line
// continuations, desktop GLSL always has ##, and comments may precede #version. Throws the first error.
Unit preprocess(std::string_view source);

}  // namespace shaderd::glsl
