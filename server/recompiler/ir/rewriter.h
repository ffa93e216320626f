#pragma once

#include <algorithm>

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/liveness.h"

namespace shaderd::ir {

// Copies the live part of a function through a Builder, which folds and numbers it afresh, and leaves out
// the blocks that constant conditions cut off. `Pass` derives from this, and hides the hooks that it needs.
template <typename Pass>
class Rewriter {
 public:
  // Each value has `copies` replacements, one for each lane that an invocation carries.
  Rewriter(const Function& from, const LiveValues& live, Builder& builder, uint32_t copies = 1)
      : from_(from),
        to_(from.graph(), from.wave_size(), 2 * size_t{from.size()}),
        b_(builder),
        live_(live),
        replacements_(size_t{from.size()} * copies),
        copies_(copies) {
    b_.begin(to_);
  }

  void run() {
    const Graph& graph = from_.graph();
    const bool has_lines = from_.has_lines();
    for (BlockId block = 0; block < graph.size(); ++block) {
      to_.block(block).reachable = is_reachable(block);
      if (!to_.block(block).reachable) continue;
      b_.set_block(block);
      enter(block);
      for (const Value value : from_.body(block)) {
        if (live_[value] == 0) continue;
        if (has_lines) to_.begin_line(from_.line_of(value));
        pass().rewrite(value);
      }
      if (has_lines) to_.begin_line(0);
      if (graph[block].branches()) to_.block(block).condition = pass().condition(block);
      to_.for_each_exit(block, [&](Graph::Edge edge, BlockId /*target*/) { pass_to_phis(edge); });
    }
  }

  Function take() { return std::move(to_); }

  // Hooks.
  void rewrite(Value value) { replacement(value) = b_.emit(translated(value)); }
  Value operand(Value value, uint32_t copy = 0) {
    Value& known = replacement(value, copy);
    if (known) return known;
    if (!from_.is_constant(value)) return value && live_[value] == 0 ? stand_in(value) : known;
    return known = from_[value].type == Type::Word ? b_.constant(from_[value].imm) : b_.emit(from_[value]);
  }

  Value condition(BlockId block) { return pass().operand(from_.block(block).condition); }
  Value incoming(Value phi, Graph::Edge edge, uint32_t copy) {
    return pass().operand(from_.incoming(phi)[from_.graph()[edge.from].slots[edge.side]], copy);
  }
  // Comes once a phi has the operands of its forward edges, and before its uses.
  void enter_phi(Value /*phi*/) {}
  // How many of a phi's copies differ. With none, operand() has to stand in for it.
  uint32_t distinct_copies(Value /*phi*/) const { return 1; }

 protected:
  Value& replacement(Value value, uint32_t copy = 0) {
    return replacements_[size_t{value.id} * copies_ + copy];
  }

  // For an operand that no lane depends on.
  Value stand_in(Value value) const { return from_[value].type == Type::Bool ? kFalse : kZero; }

  // The instruction with the new function's operands.
  Inst translated(Value value, uint32_t copy = 0) {
    Inst inst = from_[value];
    for (size_t i = 0; i < inst.args.size() && inst.args[i]; ++i)
      inst.args[i] = pass().operand(inst.args[i], copy);
    if (inst.op == Op::Call) inst.imm = to_.index_of(from_.routine(inst.imm));
    return inst;
  }

  const Function& from_;
  Function to_;
  Builder& b_;

 private:
  Pass& pass() { return static_cast<Pass&>(*this); }
  uint32_t copies_of(Value phi) { return live_[phi] != 0 ? pass().distinct_copies(phi) : 0; }

  bool is_reachable(BlockId block) const {
    const Graph& graph = from_.graph();
    if (block == kEntryBlock) return true;
    if (!from_.block(block).reachable) return false;
    // The way in may be an edge from a block that is yet to come.
    if (graph[block].irreducible) return to_.block(graph[block].dominator).reachable;
    const auto edges = graph.predecessors(block);
    return std::any_of(edges.begin(), edges.end(),
                       [&](Graph::Edge edge) { return edge.from < block && to_.can_take(edge); });
  }

  void enter(BlockId block) {
    for (const Value phi : from_.phis(block)) {
      const uint32_t distinct = copies_of(phi);
      for (uint32_t copy = 0; distinct != 0 && copy < copies_; ++copy) {
        replacement(phi, copy) = copy < distinct ? simplified(new_phi(phi, copy)) : replacement(phi);
      }
      if (distinct != 0) pass().enter_phi(phi);
    }
  }

  Value new_phi(Value phi, uint32_t copy) {
    Value& made = replacement(phi, copy);
    if (!made) made = to_.add_phi(from_[phi].block, from_[phi].type);
    return made;
  }

  // Value numbering searches only so far, and may have left two of one operation.
  bool are_equal(Value x, Value y) const {
    const Inst& first = to_[x];
    const Inst& second = to_[y];
    return x == y || (first.op == second.op && first.imm == second.imm && first.args == second.args &&
                      first.type == second.type && !first.is(kReads | kEffect));
  }

  Value simplified(Value phi) const {
    const BlockId block = to_[phi].block;
    if (to_.graph().is_loop_header(block)) return phi;
    Value only;
    for (const Value operand : to_.incoming(phi)) {
      if (!operand) continue;
      if (only && !are_equal(operand, only)) return phi;
      if (!only || to_[operand].block < to_[only].block) only = operand;
    }
    return to_.graph().dominates(to_[only].block, block) ? only : phi;
  }

  // A select on the branch's own condition would keep its other arm alive.
  Value on_edge(Graph::Edge edge, Value value) const {
    const Inst& select = to_[value];
    const Value tested = to_.block(edge.from).condition;
    if (select.op != Op::Select || !tested) return value;
    if (select.args[0] == tested) return select.args[1 + edge.side];
    return complementary(to_, select.args[0], tested) ? select.args[2 - edge.side] : value;
  }

  void pass_to_phis(Graph::Edge edge) {
    const Graph::Block& source = from_.graph()[edge.from];
    const uint32_t slot = source.slots[edge.side];
    for (const Value phi : from_.phis(source.successors[edge.side])) {
      for (uint32_t copy = 0, distinct = copies_of(phi); copy < distinct; ++copy) {
        const Value operand = on_edge(edge, pass().incoming(phi, edge, copy));
        const Value target = new_phi(phi, copy);
        to_.incoming(target)[slot] = operand;
      }
    }
  }

  const LiveValues& live_;
  Vector<Value> replacements_;
  uint32_t copies_;
};

}  // namespace shaderd::ir
