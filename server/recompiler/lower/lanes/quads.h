#pragma once

#include "recompiler/lower/context.h"

// Reads across a quad, as a fragment shader does them.
namespace shaderd::quads {

// The immediate of a QuadRead. Lanes 0 and 1 are a quad's top row.
constexpr uint32_t pattern(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return a | b << 2 | c << 4 | d << 6;
}
constexpr uint32_t broadcast(uint32_t lane) { return pattern(lane, lane, lane, lane); }

// The derivative that a GuestSub of two QuadReads is, or nothing.
ir::Value as_derivative(Lowering& lowering, const ir::Inst& difference);
ir::Value any(ir::Builder& b, ir::Value lanes);

// For Quirk::RepeatedDerivative: makes a difference of two QuadReads of each derivative that may equal an
// earlier one along only some of the paths to it.
void spell_out_repeated_derivatives(ir::Function& function, const VariantContext& context);

}  // namespace shaderd::quads
