#pragma once

#include <optional>

#include "recompiler/ir/function.h"

namespace shaderd {

// Recognises what compilers build from ballots and lane moves: counts, elections and reductions.
class LanePatterns {
 public:
  explicit LanePatterns(const ir::Function& function) : function_(function) {}

  bool counts_lanes_of(ir::Value word, ir::Value mask) const;
  // If `lanes` holds in just one lane, a mask that is empty exactly when `lanes` is.
  ir::Value elected_from(ir::Value lanes) const;
  // If `word` combines one value from every lane by `op`, each just once unless `op` is idempotent, that
  // value. `elected` is where `word` has to be right.
  ir::Value reduced_value(ir::Value word, ir::Op op, ir::Value elected) const;

 private:
  bool is_first_lane_of(ir::Value lanes, ir::Value mask) const;
  bool has_none_below_in(ir::Value lanes, ir::Value mask) const;

  const ir::Function& function_;
};

constexpr bool is_idempotent(ir::Op op) { return op != ir::Op::Add && op != ir::Op::Xor; }

// What `op` can combine with any word and leave it as it is.
uint32_t identity_of(ir::Op op);

}  // namespace shaderd
