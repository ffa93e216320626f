#pragma once

#include <functional>

#include "common/descriptor.h"
#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

struct LockstepRules {
  Overlaps overlaps;
  // False where there is no group, or where a further GroupBarrier could hold up a wave that another waits
  // for.
  bool group_may_meet = true;
};

// Lanes of one wave run in lockstep, so compilers put no barrier between one lane's write and another's
// access. This finds each access that may depend on that, and puts a barrier before it.
//
// Where the whole group is sure to come by, that is a GroupBarrier, which the one-lane model can honour too.
// Elsewhere it is a WaveBarrier. Returns the first kind.
//
// Barriers that suit lanes which run by themselves cost more. `lanes_may_run_alone` is asked, before any is
// added, whether those are worth having.
Vector<ir::Value> restore_lockstep(ir::Function& function, const ShaderInfo& shader, LockstepRules rules,
                                   const std::function<bool()>& lanes_may_run_alone);

// For a shader that keeps its waves after all. On NVIDIA a group's barrier also waits for earlier stores, and
// a subgroup's does not.
void narrow_to_waves(std::span<const ir::Value> barriers, ir::Function& function);

}  // namespace shaderd
