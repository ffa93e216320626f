#pragma once

#include "recompiler/stages/vertex_exports.h"

namespace shaderd {

namespace spirv {
class Module;
}

// A rectangle list gives three corners of each rectangle. They become a patch: the control module works out
// the fourth, and the evaluation module draws a quad.
namespace rectangles {

// Completes the variant's metadata, once Variant::writes is known.
void prepare(const VariantContext& context);

// Where the vertex module stores an output, since only the last stage can set the layer and the viewport.
ir::Port vertex_port(const Linkage& writes, ir::Port output);

// For the control module and the evaluation module.
void begin_module(VariantContext& context);
void generate(Lowering& lowering);
void declare(spirv::Module& module, HostStage stage);

}  // namespace rectangles
}  // namespace shaderd
