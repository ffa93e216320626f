#pragma once

#include "recompiler/analysis/literal.h"

namespace shaderd {

inline bool is_true_in_lone_lane(const ir::Inst& inst) {
  return inst.op == ir::Op::LanePresent || inst.op == ir::Op::Launched || inst.op == ir::Op::Live;
}

// What holds when a lane runs as a wave by itself, where a vote is just its own bit. Behind
// s_cbranch_execz, for one, EXEC is true, and so the selects that it masks with are their first arm.
//
// This is conditional constant propagation over Literals, with what each branch implies added to the
// blocks that its edge dominates.
class LaneFacts {
 public:
  // Nothing simpler is put for the `opaque` values. With `covered`, the lane is known to be no helper.
  void find(const ir::Function& function, std::span<const ir::Value> opaque = {}, bool covered = false);

  bool is_reachable(BlockId block) const { return reachable_[block] != 0; }
  bool can_take(Graph::Edge edge) const;

  // What `value` equals wherever it is defined: itself, unless something simpler.
  Literal alias(ir::Value value) const { return entries_[value].alias; }
  // The same with what is known in `block`.
  Literal at(ir::Value value, BlockId block) const { return refine(alias(value), block); }

  // The same, whatever edge is being assumed.
  Literal on_every_visit(ir::Value value, BlockId block) const { return look_up(alias(value), block, false); }

  // The condition of the branch above a join, and what it is on an edge into that join, if that is known.
  Literal gate(BlockId join) const { return gates_[join]; }
  Literal gate_on(Graph::Edge edge) const { return edge_gates_[2 * edge.from + edge.side]; }

  // Makes at() answer as on an edge, or as if something held, until it goes out of scope.
  class Assumption {
   public:
    Assumption(LaneFacts& facts, Graph::Edge edge, Literal also = Literal::of(true))
        : facts_(facts), mark_(facts.facts_.size()) {
      facts.assume(also, edge.from, kEverywhere, 0);
      facts.assume_edge(edge, kEverywhere);
    }
    Assumption(LaneFacts& facts, BlockId block, Literal truth) : facts_(facts), mark_(facts.facts_.size()) {
      facts.assume(truth, block, kEverywhere, budget::kMaskDepth);
    }
    Assumption(const Assumption&) = delete;
    ~Assumption() { facts_.retract_to(mark_); }

   private:
    LaneFacts& facts_;
    size_t mark_;
  };

 private:
  static constexpr BlockId kEverywhere = kEntryBlock;

  struct Entry {
    Literal alias;
    uint32_t newest_fact = 0;
  };

  struct Fact {
    ir::Value root;
    BlockId scope;
    uint32_t older;
    uint8_t count;  // with the older ones
    bool truth;
  };

  Literal refine(Literal literal, BlockId block) const {
    return entries_[literal.root()].newest_fact == 0 ? literal : look_up(literal, block, true);
  }
  Literal look_up(Literal literal, BlockId block, bool on_edge) const;
  void assume_edge(Graph::Edge edge, BlockId scope);
  void assume(Literal truth, BlockId known_in, BlockId scope, int depth);
  void retract_to(size_t facts);

  void visit(BlockId block, bool optimistic);
  Literal simplify(const ir::Inst& inst) const;
  void merge_phis(BlockId block, bool optimistic);
  bool check_back_edges(BlockId header);

  const ir::Function* function_ = nullptr;
  bool covered_ = false;
  ir::ValueMap<Entry> entries_;
  // Also has the phis of loops whose back edges have brought something new.
  ir::ValueMap<uint8_t> opaque_;
  Vector<uint8_t> reachable_;
  Vector<Literal> gates_;
  Vector<Literal> edge_gates_;
  Vector<Fact> facts_;
  Vector<uint32_t> facts_before_;  // by loop header
  Vector<std::array<Literal, 4>> candidates_;
};

}  // namespace shaderd
