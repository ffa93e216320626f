#pragma once

#include "recompiler/lower/context.h"
#include "recompiler/spirv/module.h"

namespace shaderd::spirv {

// Declares the execution modes that lower_float relies on.
void declare_float_modes(Module& module, const VariantContext& context);

}  // namespace shaderd::spirv
