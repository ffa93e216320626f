#pragma once

#include "recompiler/analysis/literal.h"
#include "recompiler/ir/range.h"

namespace shaderd {

// What is known of words at some point, from the comparisons that must have come out one way to get there.
class Bounds {
 public:
  Bounds(const ir::Function& function, ir::Ranges& ranges) : function_(function), ranges_(ranges) {}

  // Those that make up a mask or a condition.
  void assume(Literal truth, int depth = budget::kMaskDepth);
  // Those of the branches that lead to a block, from the start of one that dominates it.
  void assume_reached(BlockId block, BlockId from = kEntryBlock);
  void assume_taken(Graph::Edge edge);

  std::span<const ir::Bound> all() const { return bounds_; }
  ir::Range of(ir::Value word) const { return ranges_.under(bounds_, word); }

 private:
  void add(ir::Value word, ir::Range range);
  void assume_not_zero(ir::Value word);
  void add_order(ir::Value lesser, ir::Value greater, bool is_strict, bool is_signed);

  const ir::Function& function_;
  ir::Ranges& ranges_;
  Vector<ir::Bound> bounds_;
};

// For a loop's phi that starts at a constant, takes a constant step or shift, and is tested on each trip.
ir::Range range_of_counter(const ir::Function& function, ir::Ranges& ranges, ir::Value phi);

}  // namespace shaderd
