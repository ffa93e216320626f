#pragma once

#include "recompiler/analysis/lane_offsets.h"
#include "recompiler/analysis/records.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Sorts a compute shader's loads and stores into sets, within each of which no lane of a wave touches what
// another writes. It compares their places one by one, so it follows ids that are swizzled or tiled.
class AccessSets {
 public:
  AccessSets(const ir::Function& function, const ShaderInfo& shader);

  // A record that the access has in common with the rest of its set, or kSharedRecord if it has none. It
  // joins the latest set with the same base, if it can.
  Record add(const ir::Inst& access);
  // The accesses after a barrier are free to start afresh.
  void close_sets() { open_sets_.clear(); }

 private:
  struct Touch {
    uint64_t place;
    uint32_t lane;
  };

  // Fills touches_, and gives a hash of all that the places count from.
  std::optional<uint64_t> find_touches(const ir::Inst& access);
  LaneAccesses& accesses_to(uint32_t set, uint64_t place);

  const ir::Function& function_;
  std::deque<LaneOffsets> waves_;
  int steps_ = budget::kOffsetSteps;
  Vector<Touch> touches_;
  uint32_t sets_ = 0;
  FlatMap open_sets_;  // by base
  FlatMap numbers_;    // by set and place
  Vector<LaneAccesses> accesses_{1};
};

}  // namespace shaderd
