#pragma once

#include "recompiler/ir/idioms.h"

namespace shaderd {

// Which lane masks lie within which. Each Bool hangs below one that dominates it and holds in all of its
// lanes, so the guest's nested branches come out as a tree whose root is kTrue. kFalse lies within all.
//
// A Bool that is known to equal another has no node. The queries take nodes, which node_of() gives.
class MaskTree {
 public:
  // With `all_covered`, a pixel shader is taken to have no helper lanes.
  explicit MaskTree(const ir::Function& function, bool all_covered = false);

  ir::Value node_of(ir::Value mask) const { return nodes_[mask].same; }
  bool is_deeper(ir::Value x, ir::Value y) const { return nodes_[x].depth > nodes_[y].depth; }
  bool lies_within(ir::Value inner, ir::Value outer) const {
    if (outer == ir::kTrue || inner == ir::kFalse || hangs_below(inner, outer)) return true;
    // A mask's whole quads are made after it, so it cannot hang below them.
    const ir::Value exact = ir::mask_before_wqm(function_, outer);
    return exact && hangs_below(inner, node_of(exact));
  }
  bool are_disjoint(ir::Value x, ir::Value y) const;

  // Each of these gives the smallest mask that it can find with all the lanes asked for.
  ir::Value either(ir::Value x, ir::Value y) const;
  ir::Value both(ir::Value x, ir::Value y) const;
  ir::Value without(ir::Value x, ir::Value removed) const;
  // One that has been computed by the end of `block`.
  ir::Value known_in(ir::Value mask, BlockId block) const;
  // One that has been computed on the way into `block`, or is a phi there.
  ir::Value known_at_start(ir::Value mask, BlockId block) const;

 private:
  struct Node {
    ir::Value same;
    ir::Value parent;
    // A further ancestor, spaced as in a skew-binary list, so that any is a logarithmic walk away.
    ir::Value jump;
    uint32_t depth = 0;
  };

  template <typename Predicate>
  ir::Value first_ancestor(ir::Value mask, Predicate holds) const {
    while (!holds(mask)) mask = holds(nodes_[mask].jump) ? nodes_[mask].parent : nodes_[mask].jump;
    return mask;
  }
  ir::Value ancestor_at(ir::Value mask, uint32_t depth) const {
    return first_ancestor(mask, [&](ir::Value node) { return nodes_[node].depth <= depth; });
  }

  bool hangs_below(ir::Value inner, ir::Value outer) const {
    return inner == outer || (is_deeper(inner, outer) && ancestor_at(inner, nodes_[outer].depth) == outer);
  }

  bool excludes(ir::Value mask, ir::Value other, ir::Value side) const;
  void place(ir::Value mask);
  void place_phi(ir::Value phi, bool optimistic);
  void hang(ir::Value mask, ir::Value parent);
  bool phis_hold(BlockId header);

  const ir::Function& function_;
  bool all_covered_;
  ir::ValueMap<Node> nodes_;
  // For a loop's phi, what its back edges have been found to need.
  ir::ValueMap<ir::Value> widened_;
};

}  // namespace shaderd
