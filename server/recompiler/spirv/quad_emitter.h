#pragma once

#include "recompiler/spirv/interface.h"

namespace shaderd::spirv {

Id emit_derivative(Emitter& emitter, const ir::Inst& inst);
Id emit_quad_read(Emitter& emitter, Interface& interface, const ir::Inst& inst);

}  // namespace shaderd::spirv
