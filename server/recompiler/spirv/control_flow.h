#pragma once

#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/operations.h"
#include "recompiler/spirv/structure.h"

namespace shaderd::spirv {

// Writes the blocks of the entry point in the shape that Structure gave them. The emitter is at the
// function's first label.
void write_control_flow(Emitter& emitter, Operations& operations, const Structure& structure);

}  // namespace shaderd::spirv
