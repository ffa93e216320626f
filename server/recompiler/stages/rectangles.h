#pragma once

#include "recompiler/stages/backend.h"

namespace shaderd {

// A rectangle list gives three corners of each rectangle. They become a patch: the control module works out
// the fourth, and the evaluation module draws a quad.
namespace rectangles {

// Completes the variant's metadata, once Variant::writes is known.
void prepare(const VariantContext& context);
// Where the vertex module stores an output, since only the last stage can set the layer and the viewport.
ir::Port vertex_port(const Linkage& writes, ir::Port output);
// The control module, whose companion is the evaluation module.
std::unique_ptr<Backend> make_backend(VariantContext& context);

}  // namespace rectangles

}  // namespace shaderd
