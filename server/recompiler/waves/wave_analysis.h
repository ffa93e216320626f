#pragma once

#include <string>

#include "recompiler/waves/idle_lanes.h"
#include "recompiler/waves/lane_facts.h"
#include "recompiler/waves/lane_uses.h"
#include "recompiler/waves/uniformity.h"

namespace shaderd {

// Decides whether a lane computes the same by itself as in its wave.
class WaveAnalysis {
 public:
  // What observes another lane, or nothing if the one-lane model is exact.
  std::string find_observer(const ir::Function& function);

  const LaneFacts& facts() const { return facts_; }
  const LaneUses& uses() const { return uses_; }

 private:
  const char* check_instruction(const ir::Function& function, ir::Value value);
  // Whether a vote's outcome is the lane's own bit.
  bool is_unanimous(ir::Value any, ir::Value mask, BlockId block);

  LaneFacts facts_;
  LaneUses uses_;
  Uniformity uniformity_;
  IdleLanes idle_lanes_;
  ir::ValueMap<uint8_t> trusted_;
  std::vector<BlockId> detours_;
};

}  // namespace shaderd
