#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Compilers test a uniform condition as `vcc = exec & condition`, and read a uniform VGPR from its first
// lane. Where some lane of EXEC is sure to be set, this puts the uniform value itself in place of either. It
// is for pixel shaders, in which a lane cannot count on its own bit: it may be there only for its quad's
// sake.
void settle_uniform_votes(ir::Function& function);

}  // namespace shaderd
