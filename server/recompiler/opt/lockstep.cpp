#include "recompiler/opt/lockstep.h"

#include <algorithm>
#include <utility>

#include "recompiler/analysis/convergence.h"
#include "recompiler/analysis/hazards.h"
#include "recompiler/analysis/lds_conflicts.h"
#include "recompiler/ir/liveness.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class Lockstep {
 public:
  Lockstep(ir::Function& function, const ShaderInfo& shader, LockstepRules rules)
      : function_(function),
        shader_(shader),
        group_may_meet_(rules.group_may_meet),
        accesses_(function, shader, rules.overlaps) {}
  Vector<Value> run(const std::function<bool()>& lanes_may_run_alone);

 private:
  struct Barrier {
    BlockId block;
    Value previous;
    bool whole_group;
  };

  template <typename Visit>
  void flow(Visit visit);
  template <typename Visit>
  void follow_accesses(BlockId block, Hazards& hazards, Visit visit) const;
  void start_plan();
  void plan_before_each_access();
  void plan_for_lone_lanes(const Convergence& lanes);
  void guard_accesses(BlockId block, Hazards& hazards);
  void guard_stretches_after(BlockId block, const Convergence& lanes, Hazards& hazards);
  bool stretches_need_no_barrier(const Convergence& lanes);

  ir::Function& function_;
  const ShaderInfo& shader_;
  bool group_may_meet_;
  SharedAccesses accesses_;
  std::optional<ir::LiveValues> live_;  // all, if absent
  Vector<Hazards> at_start_;
  Vector<Barrier> barriers_;
  ir::ValueMap<uint8_t> guarded_;
  Vector<uint8_t> guarded_ends_;  // by block
};

// Calls visit(block, hazards), which leaves those at the block's end, until no back edge brings more.
template <typename Visit>
void Lockstep::flow(Visit visit) {
  const Graph& graph = function_.graph();
  at_start_.assign(graph.size(), {});
  for (BlockId block = 0; block < graph.size();) {
    BlockId next = block + 1;
    Hazards hazards = at_start_[block];
    if (function_.block(block).reachable) visit(block, hazards);
    function_.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId target) {
      const Hazards before = at_start_[target];
      at_start_[target].add(hazards);
      if (target < next && at_start_[target] != before) next = target;
    });
    block = next;
  }
}

// Calls visit(access, its value, the value before it) ahead of adding each access to `hazards`.
template <typename Visit>
void Lockstep::follow_accesses(BlockId block, Hazards& hazards, Visit visit) const {
  Value previous;
  for (const Value value : function_.body(block)) {
    const Value before = std::exchange(previous, value);
    if (ir::is_barrier(function_[value].op)) hazards = {};
    if (const SharedAccess* access = accesses_.find(value); access && (!live_ || (*live_)[value] != 0)) {
      visit(*access, value, before);
      hazards.add(*access);
    }
  }
}

void Lockstep::start_plan() {
  barriers_.clear();
  guarded_.reset(function_.size());
}

void Lockstep::guard_accesses(BlockId block, Hazards& hazards) {
  follow_accesses(block, hazards, [&](const SharedAccess& access, Value value, Value previous) {
    if (guarded_[value] == 0 && !hazards.hold_up(access)) return;
    if (std::exchange(guarded_[value], 1) == 0) barriers_.push_back({block, previous, true});
    hazards = {};
  });
}

void Lockstep::plan_before_each_access() {
  start_plan();
  flow([&](BlockId block, Hazards& hazards) { guard_accesses(block, hazards); });
}

Vector<Value> Lockstep::run(const std::function<bool()>& lanes_may_run_alone) {
  // Most shaders need no barrier even if their dead loads count.
  plan_before_each_access();
  if (barriers_.empty()) return {};
  live_ = find_live(function_);
  if (shader_.stage == Stage::Compute) accesses_.sort_into_sets(function_, shader_, *live_);
  plan_before_each_access();
  const Vector<bool> unavoidable = unavoidable_blocks(function_);
  for (Barrier& barrier : barriers_) {
    const bool once_for_all = unavoidable[barrier.block] && function_.graph()[barrier.block].loop == kNoBlock;
    barrier.whole_group = group_may_meet_ && (once_for_all || shader_.waves_in_group() == 1);
  }

  if (shader_.stage == Stage::Compute && group_may_meet_ && !barriers_.empty()) {
    const Convergence lanes(function_, Convergence::Members::Lanes);
    const auto needs_whole_waves = [&](const Barrier& barrier) {
      return shader_.waves_in_group() > 1 ? !barrier.whole_group : !lanes.is_converged(barrier.block);
    };
    if (std::ranges::any_of(barriers_, needs_whole_waves) && lanes_may_run_alone())
      plan_for_lone_lanes(lanes);
  }
  Vector<Value> for_group;
  for (const auto& [block, previous, whole_group] : barriers_) {
    const Value barrier =
        function_.insert(block, previous, whole_group ? Op::GroupBarrier : Op::WaveBarrier, ir::Type::Void);
    if (whole_group) for_group.push_back(barrier);
  }
  return for_group;
}

// A stretch is a run of blocks in which the lanes are apart. A barrier on the way in serves for all that came
// before it, so only the order among its own accesses is in doubt.
void Lockstep::plan_for_lone_lanes(const Convergence& lanes) {
  if (!stretches_need_no_barrier(lanes)) return;
  start_plan();
  guarded_ends_.assign(function_.graph().size(), 0);
  flow([&](BlockId block, Hazards& hazards) {
    if (!lanes.is_converged(block)) return follow_accesses(block, hazards, [](const auto&...) {});
    guard_accesses(block, hazards);
    guard_stretches_after(block, lanes, hazards);
  });
}

bool Lockstep::stretches_need_no_barrier(const Convergence& lanes) {
  const BlockId blocks = function_.graph().size();
  Vector<bool> in_doubt(blocks);
  bool hazard_outside_group = false;
  flow([&](BlockId block, Hazards& hazards) {
    if (lanes.is_converged(block)) {
      hazards = {};
      return;
    }
    follow_accesses(block, hazards, [&](const SharedAccess& access, Value /*value*/, Value /*previous*/) {
      hazard_outside_group |= hazards.outside_group(access);
      if (hazards.inside_group(access)) in_doubt[block] = true;
    });
  });
  if (hazard_outside_group) return false;
  if (std::find(in_doubt.begin(), in_doubt.end(), true) == in_doubt.end()) return true;

  const auto spread = [&](BlockId from, BlockId to) {
    if (in_doubt[from] && !lanes.is_converged(to)) in_doubt[to] = true;
  };
  for (BlockId block = 1; block < blocks; ++block) spread(block - 1, block);
  for (BlockId block = blocks - 1; block > 0; --block) spread(block, block - 1);
  return lanes_keep_to_own_dwords(function_, *live_, shader_, in_doubt);
}

void Lockstep::guard_stretches_after(BlockId block, const Convergence& lanes, Hazards& hazards) {
  const Graph& graph = function_.graph();
  const auto is_apart = [&](BlockId other) { return other < graph.size() && !lanes.is_converged(other); };
  bool holds_up = guarded_ends_[block] != 0;
  for (BlockId inside : graph[block].successors) {
    if (hazards == Hazards{} || !is_apart(inside)) continue;
    while (is_apart(inside - 1)) --inside;
    for (Hazards unused; !holds_up && is_apart(inside); ++inside) {
      follow_accesses(inside, unused,
                      [&](const SharedAccess& access, auto...) { holds_up |= hazards.hold_up(access); });
    }
  }
  if (!holds_up) return;
  if (std::exchange(guarded_ends_[block], 1) == 0)
    barriers_.push_back({block, function_.block(block).last, true});
  hazards = {};
}

}  // namespace

Vector<Value> restore_lockstep(ir::Function& function, const ShaderInfo& shader, LockstepRules rules,
                               const std::function<bool()>& lanes_may_run_alone) {
  return Lockstep(function, shader, rules).run(lanes_may_run_alone);
}

void narrow_to_waves(std::span<const Value> barriers, ir::Function& function) {
  for (const Value barrier : barriers) function.redefine(barrier, Op::WaveBarrier);
}

}  // namespace shaderd
