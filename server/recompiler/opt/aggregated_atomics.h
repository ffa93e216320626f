#pragma once

#include <functional>

#include "common/stage.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// An instruction's operands as they were before a pass changed them.
struct FormerOperands {
  ir::Value value;
  std::array<ir::Value, 4> args;
};

// Compilers aggregate an atomic that every lane aims at one address: the wave combines its operands, and
// elects a lane to apply the total. Where the old value is not wanted, each lane can as well apply its own,
// and that may leave nothing that looks across the wave. The host's driver then aggregates it for its own
// subgroups.
//
// Returns what it has changed, since a variant whose V# adds the lane needs the original.
Vector<FormerOperands> spread_aggregated_atomics(ir::Function& function, HostStage stage,
                                                 const std::function<bool()>& lanes_may_run_alone);
void restore(std::span<const FormerOperands> changes, ir::Function& function);

}  // namespace shaderd
