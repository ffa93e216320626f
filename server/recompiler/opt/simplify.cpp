#include "recompiler/opt/simplify.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/rewriter.h"
#include "recompiler/opt/unseen_writes.h"

namespace shaderd {
namespace {

class WaveSimplifier : public ir::Rewriter<WaveSimplifier> {
 public:
  WaveSimplifier(const ir::Function& from, const LaneDemand& demand, ir::Builder& builder)
      : Rewriter(from, demand.live(), builder), demand_(demand) {}

  void rewrite(ir::Value value) {
    const ir::Inst& inst = from_[value];
    const ir::Value exact = inst.op == ir::Op::Any ? ir::mask_before_wqm(from_, inst.args[0]) : ir::Value{};
    if (inst.op == ir::Op::Select && demand_.is_only_demanded_in(value, inst.args[0])) {
      replacement(value) = operand(inst.args[1]);
    } else if (exact) {
      // A wave holds whole quads, so its vote need not ask those first.
      replacement(value) = b_.any(operand(exact));
    } else {
      Rewriter::rewrite(value);
    }
  }

 private:
  const LaneDemand& demand_;
};

}  // namespace

void simplify(ir::Function& function, JumpGuards& guards, LaneDemand::Helpers helpers) {
  struct Copier : ir::Rewriter<Copier> {
    using Rewriter::Rewriter;
  };
  Vector<ir::Value> guarded;
  for (const Guard& guard : guards.values) guarded.push_back(guard.value);
  std::optional<LaneDemand> demand(std::in_place, function, guarded, helpers);
  if (bypass_unseen_writes(function, *demand)) demand.emplace(function, guarded, helpers);
  ir::Builder builder;
  Copier copier(function, demand->live(), builder);
  copier.run();
  // A jump that has turned out unreachable needs no guard.
  for (Guard& guard : guards.values) guard.value = copier.operand(guard.value);
  std::erase_if(guards.values, [](const Guard& guard) { return !guard.value; });
  function = copier.take();
}

ir::Function simplify_for_wave(const ir::Function& function, LaneDemand::Helpers helpers) {
  const LaneDemand demand(function, {}, helpers);
  ir::Builder builder;
  WaveSimplifier simplifier(function, demand, builder);
  simplifier.run();
  return simplifier.take();
}

}  // namespace shaderd
