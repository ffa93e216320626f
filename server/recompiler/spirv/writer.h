#pragma once

#include "recompiler/spirv/operations.h"
#include "recompiler/spirv/structure.h"

namespace shaderd::spirv {

// Writes a function in ir::Phase::Host as a module of the context's stage. With a `listing` of the guest's
// code, the module has that as its source, and names.
std::vector<uint32_t> write_module(const ir::Function& function, const Structure& structure,
                                   StageEmitter& stage, const VariantContext& context,
                                   std::string_view listing);

}  // namespace shaderd::spirv
