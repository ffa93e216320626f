#pragma once

#include "recompiler/analysis/lane_values.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Recognises what compilers build from ballots: counts and elections.
class LanePatterns {
 public:
  explicit LanePatterns(const ir::Function& function) : function_(function) {}

  bool counts_lanes_of(ir::Value word, ir::Value mask) const;
  // If `lanes` holds in just one lane, a mask that is empty exactly when `lanes` is.
  ir::Value elected_from(ir::Value lanes) const;
  // What arithmetic on the lane's number gives.
  LaneValues by_lane(ir::Value value) const;

 private:
  bool is_first_lane_of(ir::Value lanes, ir::Value mask) const;
  bool has_none_below_in(ir::Value lanes, ir::Value mask) const;

  const ir::Function& function_;
};

}  // namespace shaderd
