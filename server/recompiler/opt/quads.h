#pragma once

#include "recompiler/ir/image.h"

namespace shaderd {

inline bool has_implicit_gradients(const ir::Inst& inst) {
  return inst.op == ir::Op::ImageSample && ir::ImageAccess::from(inst.imm).implicit;
}

inline bool reads_its_quad(const ir::Inst& inst) {
  return inst.is(ir::kQuad) || has_implicit_gradients(inst);
}

// A lane by itself skips the work that is masked for it, and is then missing from its quad. Where another
// lane would read it there, this makes each enclosing branch ask the whole quad, which is all the same to a
// wave.
void keep_quads_together(ir::Function& function);

}  // namespace shaderd
