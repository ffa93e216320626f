#pragma once

#include "recompiler/spirv/operations.h"
#include "recompiler/spirv/structure.h"

namespace shaderd::spirv {

// Writes a function in ir::Phase::Host as a module of the context's stage.
std::vector<uint32_t> write_module(const ir::Function& function, const Structure& structure,
                                   StageEmitter& stage, const VariantContext& context);

}  // namespace shaderd::spirv
