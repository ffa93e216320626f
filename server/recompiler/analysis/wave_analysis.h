#pragma once

#include <string>

#include "recompiler/analysis/lane_uses.h"

namespace shaderd {

// What holds for a lane that runs by itself, and what it needs. The one-lane model is made from this.
struct LoneLane {
  LaneFacts facts;
  LaneUses uses;
};

// Decides whether a lane computes the same by itself as in its wave. Returns what observes another lane, or
// nothing if the one-lane model is exact.
std::string find_lane_observer(const ir::Function& function, LoneLane& lane);

// The same, but it goes on to list more: operations, and the votes of branches. The list is empty only if the
// one-lane model is exact.
Vector<ir::Value> find_lane_observers(const ir::Function& function);

// Of a pixel shader's branches on masks, keeps those that a covered lane with a clear bit never survives,
// whichever way its wave goes. It keeps none if anything observes another lane.
void keep_fatal_branches(const ir::Function& function, Vector<BlockId>& branches);

}  // namespace shaderd
