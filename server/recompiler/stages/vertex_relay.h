#pragma once

#include "recompiler/stages/backend.h"

namespace shaderd {

// Compilers interleave a local shader with its hull shader and keep values in registers between them, so both
// run in the control stage. The vertex module only passes on the inputs that no other stage has.

// Makes a specialised function read its vertex inputs from the control stage's, and lists them in `context`.
void relay_vertex_inputs(ir::Function& function, VariantContext& context);
std::unique_ptr<Backend> make_relay_backend(VariantContext& context);

}  // namespace shaderd
