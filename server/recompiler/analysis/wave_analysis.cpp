#include "recompiler/analysis/wave_analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include "recompiler/analysis/idle_lanes.h"
#include "recompiler/analysis/uniformity.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class WaveAnalysis {
 public:
  // With `covered`, the lane is known to be no helper, and nothing has kept its quad together yet.
  WaveAnalysis(LoneLane& lane, bool covered) : facts_(lane.facts), uses_(lane.uses), covered_(covered) {}

  std::string find_observer(const ir::Function& function);
  bool is_fatal(BlockId branch) { return facts_.is_reachable(branch) && idle_lanes_->is_fatal(branch); }

 private:
  // A value that a lane gets wrong by itself, where `when` holds.
  struct Garbage {
    Value value;
    Literal when;
    const char* cause;
  };
  // What a waterfall loop reads from its first lane, and what holds for the lanes that have the same.
  struct Waterfall {
    BlockId header;
    Value key;
    Literal turn;
  };

  std::string attempt(const ir::Function& function);
  const char* check_instruction(const ir::Function& function, Value value);
  bool is_own_first_lane(const ir::Function& function, Value read);
  bool follows_from_keys(const ir::Function& function, Value value, BlockId block, int& steps) const;
  // Whether a vote comes out as the lane's own bit, whatever other lanes do.
  bool is_own_bit(Value mask, BlockId block) const;

  LaneFacts& facts_;
  LaneUses& uses_;
  bool covered_;
  Uniformity uniformity_;
  std::optional<IdleLanes> idle_lanes_;
  Vector<Value> opaque_;
  Vector<Garbage> garbage_;
  Vector<Waterfall> waterfalls_;
};

// Each attempt keeps more values opaque than the last.
constexpr int kAttempts = 4;

std::string WaveAnalysis::find_observer(const ir::Function& function) {
  for (int count = 1;; ++count) {
    std::string observer = attempt(function);
    const auto more = idle_lanes_->oversimplified();
    if (observer.empty() || more.empty() || count == kAttempts) return observer;
    opaque_.insert(opaque_.end(), more.begin(), more.end());
  }
}

std::string WaveAnalysis::attempt(const ir::Function& function) {
  facts_.find(function, opaque_, covered_);
  uses_.find(function, facts_);
  // Many shaders have no need of it.
  auto need_uniformity = [&, found = false]() mutable {
    if (!std::exchange(found, true)) uniformity_.find(function, &facts_, &uses_);
  };
  idle_lanes_.emplace(function, facts_, uses_, !covered_);
  garbage_.clear();
  waterfalls_.clear();

  bool has_absent_lanes = false;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!facts_.is_reachable(block)) continue;
    for (const Value value : function.body(block)) {
      has_absent_lanes |= function[value].op == Op::LanePresent;
      if (!function[value].is(ir::kAcrossLanes | ir::kEffect) || !uses_.is_needed(value)) continue;
      if (function[value].is(ir::kAcrossLanes)) need_uniformity();
      if (const char* observer = check_instruction(function, value))
        return fmt::format("{} in block {}", observer, block);
    }
    const Vote vote = vote_of(function, block);
    if (vote.any) need_uniformity();
    if (vote.any && !is_own_bit(vote.mask, block))
      idle_lanes_->add_branch(block, uniformity_.agrees(vote.mask, block));
  }

  for (const Garbage& garbage : garbage_) {
    if (!idle_lanes_->garbage_is_harmless(garbage.value, garbage.when)) {
      return fmt::format("{} in block {}", garbage.cause, function[garbage.value].block);
    }
  }
  if (has_absent_lanes && !idle_lanes_->absent_lanes_are_harmless())
    return "lanes past the end of the group may run";
  if (const BlockId block = idle_lanes_->find_harmful_branch(); block != kNoBlock) {
    return fmt::format("the branch on a mask in block {} may do more than skip masked work", block);
  }
  return {};
}

const char* WaveAnalysis::check_instruction(const ir::Function& function, Value value) {
  const ir::Inst& inst = function[value];
  const Value x = inst.args[0];
  if (inst.op == Op::WaveBarrier) return "memory is shared between lanes with no barrier";
  if (!inst.is(ir::kAcrossLanes) || uniformity_.is_uniform(x)) return nullptr;
  switch (inst.op) {
  case Op::Ballot:
    // A register that once held a mask may stand in for an undefined number.
    garbage_.push_back({value, Literal::of(true), "a mask is used as a number"});
    return nullptr;
  case Op::Any:
    if (is_own_bit(x, inst.block)) return nullptr;
    idle_lanes_->trust(value);
    return uniformity_.agrees(x, inst.block) ? nullptr : "a vote is used as a value";
  case Op::ReadFirstLane: {
    // It follows from the reads that its third operand is made of, and those are checked.
    if (inst.args[2]) return nullptr;
    if (!is_own_first_lane(function, value)) break;
    const Literal idle = ~facts_.at(inst.args[1], inst.block);
    if (!idle.is(false)) garbage_.push_back({value, idle, "an idle lane uses the first active lane"});
    return nullptr;
  }
  default: break;
  }
  return "another lane is read";
}

// Whether an active lane may take its own value for that of the first active lane.
bool WaveAnalysis::is_own_first_lane(const ir::Function& function, Value read) {
  const ir::Inst& inst = function[read];
  const auto lanes_agree = [&] {
    const LaneFacts::Assumption is_active(facts_, inst.block, facts_.alias(inst.args[1]));
    int steps = 64;
    return follows_from_keys(function, inst.args[0], inst.block, steps);
  };
  if (lanes_agree()) {
    idle_lanes_->trust(read);
    return true;
  }
  const Literal turn = idle_lanes_->find_turn(read);
  if (!turn) return false;
  const auto& compared = function[turn.root()].args;
  waterfalls_.push_back({function.graph()[inst.block].loop, compared[compared[0] == read ? 1 : 0], turn});
  return true;
}

// Whether it is computed from values that the lanes agree on, as they do on a key while it is their turn.
bool WaveAnalysis::follows_from_keys(const ir::Function& function, Value value, BlockId block,
                                     int& steps) const {
  if (!value || uniformity_.agrees(value, block)) return true;
  const ir::Inst& inst = function[value];
  for (auto loop = waterfalls_.rbegin(); loop != waterfalls_.rend() && --steps > 0; ++loop) {
    if (!function.graph().loop_contains(loop->header, block)) break;
    if (facts_.alias(loop->key) == facts_.alias(value) &&
        facts_.at(loop->turn.root(), block).is(!loop->turn.negated()))
      return true;
  }
  if (--steps < 0 || inst.op == Op::Phi || inst.is(ir::kDivergent | ir::kReads)) return false;
  const auto follows = [&](Value operand) { return follows_from_keys(function, operand, block, steps); };
  if (inst.op == Op::Select && facts_.at(inst.args[0], block).is(true)) return follows(inst.args[1]);
  return std::all_of(inst.args.begin(), inst.args.end(), follows);
}

bool WaveAnalysis::is_own_bit(Value mask, BlockId block) const {
  return uniformity_.is_uniform(mask) || facts_.at(mask, block).is(true);
}

}  // namespace

std::string find_lane_observer(const ir::Function& function, LoneLane& lane) {
  return WaveAnalysis(lane, false).find_observer(function);
}

void keep_fatal_branches(const ir::Function& function, Vector<BlockId>& branches) {
  LoneLane lane;
  WaveAnalysis analysis(lane, true);
  if (!analysis.find_observer(function).empty()) branches.clear();
  std::erase_if(branches, [&](BlockId branch) { return !analysis.is_fatal(branch); });
}

}  // namespace shaderd
