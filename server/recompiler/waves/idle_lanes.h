#pragma once

#include <vector>

#include "recompiler/waves/lane_facts.h"
#include "recompiler/waves/lane_uses.h"

namespace shaderd {

// Proves that a branch on a mask only skips masked work.
//
// A lane whose bit is clear goes one way by itself, but other lanes may drag it the other. The proof runs
// that lane symbolically down both ways, the second with every later vote left open. It holds if neither
// way has an effect, and they meet with the same values. By induction on such detours, the lane then
// computes the same with its wave as without it.
class IdleLanes {
 public:
  // `trusted` marks the votes and lane reads that stand in for themselves because the active lanes agree.
  // An idle lane must not take part in those.
  void begin(const ir::Function& function, LaneFacts& facts, const LaneUses& uses,
             const ir::ValueMap<uint8_t>& trusted);

  // False too once the work exceeds a multiple of the function's size.
  bool detour_is_harmless(BlockId branch);
  // The same for the lanes that a partly filled wave lacks, from the entry on.
  bool absent_lanes_are_harmless();

 private:
  // A block that some path has reached.
  struct Arrival {
    uint32_t order;
    BlockId block;
    // On some path, values from blocks before this one have not been computed again since the branch.
    BlockId stale_before;
  };

  struct Slot {
    uint32_t proof = 0;  // in which `literal` was set
    Literal literal;
  };

  // Values are Literals over the lane's state at the branch.
  struct Way {
    bool dragged = false;
    bool ended = false;
    std::vector<Arrival> frontier;
    ir::ValueMap<Slot> values;
    ir::ValueMap<Slot> arriving;     // at phis
    std::vector<uint32_t> repeated;  // by loop: the proof that last took its back edge
    std::vector<ir::Value> computed;
  };

  void start(BlockId branch);
  bool run();
  bool step(Way& way);
  bool is_idle_in(const Way& way, ir::Value value, const Arrival& at) const;
  bool take(Way& way, const Arrival& from, uint32_t side);
  bool ways_agree() const;

  Literal at_branch(ir::Value value) const;
  Literal read(const Way& way, ir::Value value, const Arrival& at) const;
  Literal evaluate(const Way& way, ir::Value value, const Arrival& at) const;
  bool merge(Slot& slot, Literal literal) const;
  void set(Way& way, ir::Value value, Literal literal);

  const ir::Function* function_ = nullptr;
  LaneFacts* facts_ = nullptr;
  const LaneUses* uses_ = nullptr;
  const ir::ValueMap<uint8_t>* trusted_ = nullptr;
  BlockId branch_ = kNoBlock;
  uint32_t proof_ = 0;
  int64_t budget_ = 0;
  Way alone_;
  Way dragged_{.dragged = true};
};

}  // namespace shaderd
