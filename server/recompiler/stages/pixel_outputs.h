#pragma once

#include "recompiler/lower/context.h"

namespace shaderd {

// Turns an export to a colour target or to MRTZ into a fragment shader's outputs, and fills Variant::pixel.
// `repeated_targets` are those that several instructions export to.
void lower_pixel_export(Lowering& lowering, const ir::Inst& inst, uint32_t repeated_targets);

}  // namespace shaderd
