#include "recompiler/lower/if_else.h"

#include <algorithm>

#include "recompiler/ir/liveness.h"
#include "recompiler/lower/joins.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The join between an if and its else is a flow block, as LLVM calls it.
struct Flow {
  BlockId end = kNoBlock;  // where the two meet again
  uint32_t skip = 0;       // the side of its branch that leads straight there
  uint32_t copy = 0;       // the node of the new graph that takes that side
};

class IfElseRecovery {
 public:
  explicit IfElseRecovery(ir::Function& function) : function_(function), old_(function.graph()) {}

  void run(Graph& graph) {
    find_flows();
    if (copied_.empty()) return;
    graph = Graph(connect());
    pass_values_through_phis();
    split_flows(graph);
  }

 private:
  // The side that the branch at the end of `edge`'s target takes after it.
  std::optional<uint32_t> side_after(Graph::Edge edge) const {
    const BlockId join = old_.target(edge);
    Value condition = function_.block(join).condition;
    const bool is_negated = function_[condition].op == Op::LogicalNot;
    if (is_negated) condition = function_[condition].args[0];
    if (function_[condition].op == Op::Phi && function_[condition].block == join)
      condition = function_.incoming(condition)[old_[edge.from].slots[edge.side]];
    const std::optional<bool> truth =
        function_.is_constant(condition) ? condition == ir::kTrue : truth_on_edge(function_, condition, edge);
    return truth ? std::optional<uint32_t>(truth == is_negated ? 1 : 0) : std::nullopt;
  }

  bool is_decided(BlockId join) const {
    std::array<bool, 2> is_taken{};
    for (const Graph::Edge edge : old_.predecessors(join)) {
      if (!function_.can_take(edge)) continue;
      const auto side = side_after(edge);
      if (!side) return false;
      is_taken[*side] = true;
    }
    return is_taken[0] && is_taken[1];
  }

  bool can_copy(BlockId join) {
    if (!live_) live_ = find_live(function_);
    int room = budget::kValuesBeforeElse;
    for (const Value value : function_.body(join)) {
      if ((*live_)[value] == 0 || function_[value].op == Op::Reconverge) continue;
      if (--room < 0 || function_[value].is(ir::kEffect | ir::kConvergent)) return false;
    }
    return true;
  }

  void find_flows() {
    Vector<uint32_t> children(old_.size());
    for (BlockId block = 1; block < old_.size(); ++block) ++children[old_[block].dominator];
    flows_.resize(old_.size());
    for (BlockId join = 0; join < old_.size(); ++join) {
      const Graph::Block& about = old_[join];
      // In a row of flow blocks, each would have to pass on the values of all before it.
      if (about.edge_count < 2 || !about.branches() || flows_[about.dominator].end != kNoBlock) continue;
      const uint32_t skip = old_[about.successors[0]].edge_count == 1 ? 1 : 0;
      const BlockId end = about.successors[skip];
      const BlockId first = about.successors[1 - skip];
      // So all that uses its values lies in the else, or at or past the end.
      const bool is_closed =
          old_[first].edge_count == 1 && children[join] == (old_[end].dominator == join ? 2 : 1);
      const bool keeps_loops = old_[first].loop == about.loop && old_[end].loop == about.loop &&
                               about.loop != join &&
                               (about.loop == kNoBlock || !old_[about.loop].irreducible);
      if (!is_closed || !keeps_loops || !is_decided(join) || !can_copy(join)) continue;
      flows_[join] = {end, skip, static_cast<uint32_t>(old_.size() + copied_.size())};
      copied_.push_back(join);
    }
  }

  // Afterwards only a phi at the end uses a flow block's value outside the else.
  void pass_values_through_phis() {
    FlatMap phis;  // by the value that each passes on
    const auto passed = [&](Value value, BlockId user) {
      const BlockId flow = function_[value].block;
      const BlockId end = flows_[flow].end;
      if (end == kNoBlock || old_[end].dominator != flow || !old_.dominates(end, user)) return value;
      uint32_t& phi = phis[value.id];
      if (phi == 0) phi = phi_of(value, end).id;
      return Value{phi};
    };
    for (Value value{function_.size()}; --value.id != 0;) {
      const BlockId block = function_[value].block;
      const bool is_phi = function_[value].op == Op::Phi;
      for (size_t i = 0; i < function_.operands(value).size(); ++i) {
        const Value operand =
            passed(function_.operands(value)[i], is_phi ? old_.predecessors(block)[i].from : block);
        (is_phi ? function_.incoming(value)[i] : function_[value].args[i]) = operand;
      }
    }
    for (BlockId block = 0; block < old_.size(); ++block)
      function_.block(block).condition = passed(function_.block(block).condition, block);
  }

  Value phi_of(Value value, BlockId block) {
    const Value phi = function_.add_phi(block, function_[value].type);
    std::ranges::transform(old_.predecessors(block), function_.incoming(phi).begin(),
                           [&](Graph::Edge edge) { return function_.can_take(edge) ? value : Value{}; });
    return phi;
  }

  Vector<Successors> connect() const {
    Vector<Successors> nodes(old_.size() + copied_.size());
    for (BlockId block = 0; block < old_.size(); ++block) nodes[block] = old_[block].successors;
    for (const BlockId join : copied_) {
      for (const Graph::Edge edge : old_.predecessors(join)) {
        if (function_.can_take(edge) && side_after(edge) == flows_[join].skip)
          nodes[edge.from][edge.side] = flows_[join].copy;
      }
    }
    for (const BlockId join : copied_) {
      const Flow& flow = flows_[join];
      nodes[flow.copy] = {nodes[join][flow.skip], kNoBlock};
      nodes[join] = {nodes[join][1 - flow.skip], kNoBlock};
    }
    return nodes;
  }

  // The place that an edge of the new graph had among its target's predecessors.
  uint32_t old_slot(const Graph& graph, Graph::Edge edge) const {
    const uint32_t node = graph.node_of(edge.from);
    const BlockId from = node < old_.size() ? node : copied_[node - old_.size()];
    const Flow& flow = flows_[from];
    return old_[from].slots[flow.end == kNoBlock ? edge.side : node == flow.copy ? flow.skip : 1 - flow.skip];
  }

  void split_flows(const Graph& graph) {
    const ir::Function before = function_;
    function_.move_to(graph, [&](Graph::Edge edge) { return old_slot(graph, edge); });
    ir::ValueMap<Value> copies;
    copies.reset(before.size());
    const auto use_copy = [&](Value& operand, BlockId flow) {
      if (before[operand].block == flow) operand = copies[operand];
    };
    for (const BlockId flow : copied_) {
      const BlockId block = graph.block_of(flows_[flow].copy);
      for (const Value phi : before.phis(flow)) {
        copies[phi] = function_.add_phi(block, before[phi].type);
        std::ranges::transform(graph.predecessors(block), function_.incoming(copies[phi]).begin(),
                               [&](Graph::Edge edge) { return before.incoming(phi)[old_slot(graph, edge)]; });
      }
      for (const Value value : before.body(flow)) {
        ir::Inst inst = before[value];
        for (Value& operand : inst.args) use_copy(operand, flow);
        inst.block = block;
        inst.next = {};
        copies[value] = function_.append(inst);
      }
      function_.block(graph.block_of(flow)).condition = {};
    }
    // Last, since one copy may lead to another.
    for (const BlockId flow : copied_) {
      const Graph::Block& copy = graph[graph.block_of(flows_[flow].copy)];
      for (const Value phi : function_.phis(copy.successors[0]))
        use_copy(function_.incoming(phi)[copy.slots[0]], flow);
    }
  }

  ir::Function& function_;
  const Graph& old_;
  std::optional<ir::LiveValues> live_;
  Vector<Flow> flows_;  // by block
  Vector<BlockId> copied_;
};

}  // namespace

void recover_if_else(ir::Function& function, Graph& graph) { IfElseRecovery(function).run(graph); }

}  // namespace shaderd
