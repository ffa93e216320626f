#pragma once

#include <vector>

#include "common/request.h"
#include "recompiler/passes/liveness.h"
#include "recompiler/waves/convergence.h"
#include "recompiler/waves/hazards.h"

namespace shaderd {

// Lanes of one wave run in lockstep, so compilers put no barrier between one lane's write and another's
// access. This finds each access that may depend on that, and puts a barrier before it.
//
// Where the whole group is sure to come by, that is a GroupBarrier, which the one-lane model can honour too.
// Elsewhere it is a WaveBarrier.
class Lockstep {
 public:
  // Plans a barrier just before each such access.
  void plan(const ir::Function& function, Liveness& liveness, const ShaderInfo& shader);
  // Whether the plan has one that lanes which run by themselves may not all come to.
  bool needs_whole_waves() const;
  // Changes the plan, if it can, to one with barriers only where all lanes of the group come together.
  void plan_for_lone_lanes();

  void add_barriers(ir::Function& function) const;

 private:
  struct Barrier {
    BlockId block;
    ir::Value previous;
    bool whole_group;
  };

  template <typename Visit>
  void flow(Visit visit);
  template <typename Visit>
  void follow_accesses(BlockId block, Hazards& hazards, Visit visit) const;
  void start_plan();
  void guard_accesses(BlockId block, Hazards& hazards);
  void guard_stretches_after(BlockId block, const Convergence& lanes, Hazards& hazards);
  bool stretches_need_no_barrier(const Convergence& lanes);
  void limit_barriers_to_waves();

  const ir::Function* function_ = nullptr;
  const ir::ValueMap<uint8_t>* live_ = nullptr;  // all, if absent
  const ShaderInfo* shader_ = nullptr;
  std::vector<Hazards> at_start_;
  std::vector<Barrier> barriers_;
  ir::ValueMap<uint8_t> guarded_;
  std::vector<uint8_t> guarded_ends_;  // by block
};

}  // namespace shaderd
