#pragma once

#include "interpreter/formats.h"

namespace shaderd::interpreter {

// Texel x + 4y of a block of BCn, as the Khronos Data Format Specification defines it, before any sRGB
// decoding.
Colour decode_block(unsigned n, bool is_signed, Int block, unsigned texel);

}  // namespace shaderd::interpreter
