#include "recompiler/opt/loop_masks.h"

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/opt/trivial_phis.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

Value without_copies(const ir::Function& function, Value value) {
  while (function[value].op == Op::Copy) value = function[value].args[0];
  return value;
}

}  // namespace

void restore_masks_after_loops(ir::Function& function) {
  const Graph& graph = function.graph();
  FlatMap phis;  // by what the end of a trip brings them
  bool gathers = false;
  for (BlockId header = 0; header < graph.size(); ++header) {
    if (!graph.is_loop_header(header) || graph[header].irreducible || graph[header].edge_count != 2) continue;
    for (const Value phi : function.phis(header)) {
      if (function[phi].type != ir::Type::Bool) continue;
      phis[without_copies(function, function.incoming(phi)[1]).id] = phi.id;
      gathers |= function.incoming(phi)[0] == ir::kFalse;
    }
  }
  if (!gathers) return;

  bool restored = false;
  for (const Value join : function.find_all(Op::LogicalOr)) {
    const std::array last{without_copies(function, function[join].args[0]),
                          without_copies(function, function[join].args[1])};
    Value active{phis[last[0].id]};
    Value left{phis[last[1].id]};
    if (!active || !left || function[active].block != function[left].block) continue;
    if (function.incoming(active)[0] == ir::kFalse) std::swap(active, left);
    if (function.incoming(left)[0] != ir::kFalse || !have_same_union(function, last, {active, left}))
      continue;
    function.replace(join, function.incoming(active)[0]);
    restored = true;
  }
  if (!restored) return;
  // EXEC may now come round an outer loop unchanged.
  for (const Value phi : function.find_all(
           [](const ir::Inst& inst) { return inst.op == Op::Phi && inst.type == ir::Type::Bool; })) {
    for (Value& operand : function.incoming(phi)) operand = without_copies(function, operand);
  }
  remove_trivial_phis(function);
}

}  // namespace shaderd
