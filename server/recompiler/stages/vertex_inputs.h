#pragma once

#include "recompiler/lower/memory/lower.h"
#include "recompiler/stages/analysed_shader.h"

namespace shaderd {

// Lowers a DrawBase, or a LoadAttribute. That adds the attribute to the variant, unless this draw's V# is one
// that Vulkan cannot fetch through.
ir::Value lower_vertex_input(const AnalysedShader& shader, Lowering& lowering, ResourceLowering& resources,
                             const ir::Inst& inst);

}  // namespace shaderd
