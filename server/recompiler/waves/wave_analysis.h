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
  // Of a pixel shader's branches on masks, keeps those that a lane with a clear bit never survives, whichever
  // way its wave goes. It keeps none if anything observes another lane.
  void keep_fatal_branches(const ir::Function& function, std::vector<BlockId>& branches);

  // Frees all but the facts and the uses.
  void forget_proofs() {
    uniformity_ = {};
    idle_lanes_ = {};
  }

  const LaneFacts& facts() const { return facts_; }
  const LaneUses& uses() const { return uses_; }

 private:
  // A value that a lane gets wrong by itself, where `when` holds.
  struct Garbage {
    ir::Value value;
    Literal when;
    const char* cause;
  };
  // What a waterfall loop reads from its first lane, and what holds for the lanes that have the same.
  struct Waterfall {
    BlockId header;
    ir::Value key;
    Literal turn;
  };

  std::string attempt(const ir::Function& function);
  const char* check_instruction(const ir::Function& function, ir::Value value);
  bool is_own_first_lane(const ir::Function& function, ir::Value read);
  bool follows_from_keys(const ir::Function& function, ir::Value value, BlockId block, int& steps) const;
  // Whether a vote comes out as the lane's own bit, whatever other lanes do.
  bool is_own_bit(ir::Value mask, BlockId block) const;

  LaneFacts facts_;
  LaneUses uses_;
  Uniformity uniformity_;
  IdleLanes idle_lanes_;
  std::vector<ir::Value> opaque_;
  std::vector<Garbage> garbage_;
  std::vector<Waterfall> waterfalls_;
};

}  // namespace shaderd
