#include "recompiler/waves/divergent_barriers.h"

#include "recompiler/waves/convergence.h"

namespace shaderd {

bool has_divergent_barrier(const ir::Function& function) {
  const Convergence waves(function, Convergence::Members::Waves);
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (waves.is_together(block)) continue;
    for (const ir::Value value : function.body(block)) {
      if (function[value].op == ir::Op::GroupBarrier) return true;
    }
  }
  return false;
}

void list_divergent_barrier(const VariantContext& context) {
  context.approximate("divergent_barrier",
                      "some waves may skip a barrier that others wait at, which Vulkan leaves undefined");
}

}  // namespace shaderd
