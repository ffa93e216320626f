#include "recompiler/opt/simplify.h"

#include "recompiler/ir/rewriter.h"

namespace shaderd {

void simplify(ir::Function& function, JumpGuards& guards, LaneDemand::Helpers helpers) {
  struct Copier : ir::Rewriter<Copier> {
    using Rewriter::Rewriter;
  };
  Vector<ir::Value> guarded;
  for (const Guard& guard : guards.values) guarded.push_back(guard.value);
  const ir::LiveValues live = LaneDemand(function, guarded, helpers).live();
  ir::Builder builder;
  Copier copier(function, live, builder);
  copier.run();
  // A jump that has turned out unreachable needs no guard.
  for (Guard& guard : guards.values) guard.value = copier.operand(guard.value);
  std::erase_if(guards.values, [](const Guard& guard) { return !guard.value; });
  function = copier.take();
}

}  // namespace shaderd
