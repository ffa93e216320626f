#include "recompiler/lower/joins.h"

#include <algorithm>

#include "recompiler/ir/idioms.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The side of the branch at `fork` that `edge` lies behind, if it is one of them.
std::optional<uint32_t> side_taken(const Graph& graph, BlockId fork, Graph::Edge edge) {
  if (edge.from == fork) return edge.side;
  for (const uint32_t side : {0, 1}) {
    const BlockId first = graph[fork].successors[side];
    if (graph[first].edge_count == 1 && graph.dominates(first, edge.from)) return side;
  }
  return std::nullopt;
}

// The side of the branch at `fork` on which `condition` holds, if that is what the branch tests.
std::optional<uint32_t> side_where(const ir::Function& function, BlockId fork, Value condition) {
  const Value tested = function.block(fork).condition;
  if (tested == condition) return 0;
  return ir::complementary(function, tested, condition) ? std::optional(1) : std::nullopt;
}

Value select_at(ir::Function& function, const ir::Inst& select, BlockId join) {
  const Graph& graph = function.graph();
  const BlockId fork = graph[join].dominator;
  const auto edges = graph.predecessors(join);
  const auto is_joined = [&](Value arm) {
    return function[arm].op == Op::Phi && function[arm].block == join;
  };
  const auto is_ready = [&](Value arm) {
    return is_joined(arm) || graph.dominates(function[arm].block, fork);
  };
  const auto tells = [&](Graph::Edge edge) { return side_taken(graph, fork, edge).has_value(); };
  const auto true_side = side_where(function, fork, select.args[0]);
  if (!true_side || graph.is_loop_header(join) || !is_ready(select.args[1]) || !is_ready(select.args[2]) ||
      !std::ranges::all_of(edges, tells))
    return {};

  const Value phi = function.add_phi(join, select.type);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (!function.can_take(edges[slot])) continue;
    const Value arm = select.args[side_taken(graph, fork, edges[slot]) == true_side ? 1 : 2];
    function.incoming(phi)[slot] = is_joined(arm) ? function.incoming(arm)[slot] : arm;
  }
  return phi;
}

}  // namespace

Value select_at_join(ir::Function& function, const ir::Inst& select) {
  for (const Value arm : {select.args[1], select.args[2]}) {
    if (function[arm].op != Op::Phi) continue;
    if (const Value phi = select_at(function, select, function[arm].block)) return phi;
  }
  return {};
}

}  // namespace shaderd
