#pragma once

#include "common/image_shape.h"
#include "recompiler/images/access.h"

// Between four values and the dwords of an instruction's data, by DMASK and D16.
namespace shaderd::images {

Texel to_registers(ir::Builder& b, ImageAccess access, const Texel& values, bool floats);
// The values that DMASK leaves out are zero.
Texel from_registers(ir::Builder& b, ImageAccess access, const Texel& dwords, NumberClass number_class);

}  // namespace shaderd::images
