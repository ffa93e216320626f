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
  const auto tells = [&](Graph::Edge edge) {
    return truth_on_edge(function, select.args[0], edge).has_value();
  };
  if (graph.is_loop_header(join) || !is_ready(select.args[1]) || !is_ready(select.args[2]) ||
      !std::ranges::all_of(edges, tells))
    return {};

  const Value phi = function.add_phi(join, select.type);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    if (!function.can_take(edges[slot])) continue;
    const Value arm = select.args[truth_on_edge(function, select.args[0], edges[slot]) == true ? 1 : 2];
    function.incoming(phi)[slot] = is_joined(arm) ? function.incoming(arm)[slot] : arm;
  }
  return phi;
}

}  // namespace

std::optional<bool> truth_on_edge(const ir::Function& function, Value condition, Graph::Edge edge) {
  const Graph& graph = function.graph();
  const BlockId fork = graph[graph.target(edge)].dominator;
  const Value tested = function.block(fork).condition;
  if (tested != condition && !ir::complementary(function, tested, condition)) return std::nullopt;
  const auto side = side_taken(graph, fork, edge);
  return side ? std::optional((side == 0) == (tested == condition)) : std::nullopt;
}

Value select_at_join(ir::Function& function, const ir::Inst& select) {
  for (const Value arm : {select.args[1], select.args[2]}) {
    if (function[arm].op != Op::Phi) continue;
    if (const Value phi = select_at(function, select, function[arm].block)) return phi;
  }
  return {};
}

}  // namespace shaderd
