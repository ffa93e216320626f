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
    const bool is_conjunction = inst.op == ir::Op::LogicalAnd;
    if ((inst.op == ir::Op::Select || is_conjunction) && demand_.is_only_demanded_in(value, inst.args[0])) {
      replacement(value) = operand(inst.args[1]);
    } else if (is_conjunction && demand_.is_only_demanded_in(value, inst.args[1])) {
      replacement(value) = operand(inst.args[0]);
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

// A check that ends in s_trap leaves such a branch, which would keep alive all that it tests.
void drop_branches_over_nothing(ir::Function& function) {
  const Graph& graph = function.graph();
  for (BlockId block = 1; block < graph.size(); ++block) {
    const Graph::Block& skipped = graph[block];
    if (skipped.edge_count != 1 || skipped.branches() || function.block(block).first ||
        function.block(block).first_phi)
      continue;
    const auto [fork, side] = graph.predecessors(block)[0];
    const BlockId join = skipped.successors[0];
    if (!graph[fork].branches() || graph[fork].successors[1 - side] != join ||
        function.is_constant(function.block(fork).condition))
      continue;
    bool is_same = true;
    for (const ir::Value phi : function.phis(join))
      is_same &=
          function.incoming(phi)[skipped.slots[0]] == function.incoming(phi)[graph[fork].slots[1 - side]];
    if (is_same) function.block(fork).condition = ir::kTrue;
  }
}

}  // namespace

void simplify(ir::Function& function, JumpGuards& guards, LaneDemand::Helpers helpers) {
  struct Copier : ir::Rewriter<Copier> {
    using Rewriter::Rewriter;
  };
  drop_branches_over_nothing(function);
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
