#pragma once

#include "recompiler/analysis/literal.h"

namespace shaderd {

// Finds the masks that are sure to be clear in a lane which the host treats otherwise than the guest does.
class MissingLane {
 public:
  enum class Kind : uint8_t {
    Unlaunched,  // the guest has it with EXEC clear, and the host may not have it at all
    Helper,      // the host runs it, but drops its writes
  };

  // `start`, if given, is a further mask that is clear in it.
  MissingLane(const ir::Function& function, Kind kind, ir::Value start = {});

  bool is_outside(ir::Value mask) const { return truths_[mask].is(false); }

 private:
  void visit(BlockId block, bool optimistic);
  Literal truth_of(const ir::Inst& inst) const;
  bool phis_hold(BlockId header);

  const ir::Function& function_;
  Kind kind_;
  ir::Value start_;
  ir::ValueMap<Literal> truths_;  // a constant, or nothing
  ir::ValueMap<uint8_t> varies_;  // of a loop's phi
};

bool empty_wave_may_write(const ir::Function& function, ir::Value starting_lanes);
// LDS aside, since that is the wave's own.
bool helper_may_write(const ir::Function& function);
// Whether a lane may read one that the host has not launched. `moving_lanes` has EXEC at each move between
// lanes.
bool needs_unlaunched_pixels(const ir::Function& function, std::span<const ir::Value> moving_lanes);
bool needs_unlaunched_vertices(const ir::Function& function, std::span<const ir::Value> moving_lanes);

}  // namespace shaderd
