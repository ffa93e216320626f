#pragma once

#include "recompiler/passes/lowering.h"
#include "recompiler/spirv/interface.h"

// Reads across a quad, as a fragment shader does them.
namespace shaderd::quads {

// The derivative that a GuestSub of two QuadReads is, or nothing.
ir::Value as_derivative(Lowering& lowering, const ir::Inst& difference);
ir::Value any(ir::Builder& b, ir::Value lanes);

spirv::Id emit_derivative(spirv::Emitter& emitter, const ir::Inst& inst);
spirv::Id emit_read(spirv::Emitter& emitter, spirv::Interface& interface, const ir::Inst& inst);

}  // namespace shaderd::quads
