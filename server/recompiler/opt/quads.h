#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A lane by itself skips the work that is masked for it, and is then missing from its quad. Where another
// lane would read it there, this makes each enclosing branch ask the whole quad, which is all the same to a
// wave.
void keep_quads_together(ir::Function& function);

}  // namespace shaderd
