#pragma once

#include "recompiler/stages/backend.h"

namespace shaderd {

// A rectangle list gives three corners of each rectangle. They become a patch: the control module works out
// the fourth, and the evaluation module draws a quad.
namespace rectangles {

inline constexpr uint32_t kGivenCorners = 3;
using Corners = std::array<ir::Value, kGivenCorners>;

// Whether some position is all zeros.
ir::Value is_dropped(ir::Builder& b, const Corners& positions);
// The given corners whose values complete() makes one of the four from. Corner 0 has the right angle, and 1
// and 2 follow it in the given order, which keeps the winding. Each of those is made from three copies of
// itself.
Corners sources_of(ir::Builder& b, const Corners& positions, ir::Value corner);
ir::Value complete(ir::Builder& b, const Corners& given);

// Completes the variant's metadata, once Variant::writes is known.
void prepare(const VariantContext& context);
// Where the vertex module stores an output, since only the last stage can set the layer and the viewport.
ir::Port vertex_port(const Linkage& writes, ir::Port output);
// The control module, whose companion is the evaluation module.
std::unique_ptr<Backend> make_backend(VariantContext& context);

}  // namespace rectangles

}  // namespace shaderd
