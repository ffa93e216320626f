#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

struct PixelLds {
  uint32_t bytes = 0;  // that each invocation needs
  bool is_replicated = false;
};

// A wave of pixels has LDS of its own, but a fragment shader has no shared memory. Mostly each lane only
// spills registers to its own slots, and those become private memory. Otherwise each invocation keeps a copy
// of it all, and does the writes of each of the wave's first `writers` lanes in turn.
PixelLds place_pixel_lds(ir::Function& function, uint32_t writers);

}  // namespace shaderd
