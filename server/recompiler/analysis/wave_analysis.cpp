#include "recompiler/analysis/wave_analysis.h"

#include <fmt/core.h>

#include <algorithm>

#include "recompiler/analysis/agreement.h"
#include "recompiler/analysis/idle_lanes.h"
#include "recompiler/analysis/uniformity.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr const char* kVote = "a vote is used as a value";

struct Observation {
  Value value;
  std::string cause;
};

class WaveAnalysis {
 public:
  // With `covered`, the lane is known to be no helper, and nothing has kept its quad together yet.
  WaveAnalysis(const ir::Function& function, LoneLane& lane, bool covered)
      : function_(function), facts_(lane.facts), uses_(lane.uses), covered_(covered) {}

  // It stops at so many.
  std::span<const Observation> find_observers(size_t most);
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

  // Many shaders have no need of it.
  const Uniformity& uniformity() {
    return uniformity_ ? *uniformity_ : uniformity_.emplace(function_, &facts_, &uses_);
  }
  void attempt();
  void check_branches();
  // Each returns whether that is enough.
  bool observe(Value value, std::string cause) {
    found_.push_back({value, std::move(cause)});
    return found_.size() == most_;
  }
  bool observe_in_block(Value value, const char* cause) {
    return observe(value, fmt::format("{} in block {}", cause, function_[value].block));
  }
  const char* check_instruction(Value value);
  bool is_own_first_lane(Value read);
  bool follows_from_keys(Value value, BlockId block, int& steps);
  // Whether a vote comes out as the lane's own bit, whatever other lanes do.
  bool is_own_bit(Value mask, BlockId block);
  // The same because all who vote agree, which takes longer to find.
  bool voters_agree(Value mask, BlockId block);
  Value lanes_of_uniform_test(Value mask);

  const ir::Function& function_;
  LaneFacts& facts_;
  LaneUses& uses_;
  bool covered_;
  // Set once a branch has proved harmful whose voters agree.
  bool thorough_ = false;
  std::optional<Uniformity> uniformity_;
  std::optional<IdleLanes> idle_lanes_;
  Vector<Value> opaque_;
  Vector<Garbage> garbage_;
  Vector<Waterfall> waterfalls_;
  size_t most_ = 0;
  Vector<Observation> found_;
};

std::span<const Observation> WaveAnalysis::find_observers(size_t most) {
  most_ = most;
  for (int count = 1;; ++count) {
    attempt();
    const auto more = idle_lanes_->oversimplified();
    if (found_.empty() || more.empty() || count == budget::kProofAttempts) return found_;
    opaque_.insert(opaque_.end(), more.begin(), more.end());
  }
}

void WaveAnalysis::attempt() {
  facts_.find(function_, opaque_, covered_);
  uses_.find(function_, facts_);
  uniformity_.reset();
  idle_lanes_.emplace(function_, facts_, uses_, !covered_);
  garbage_.clear();
  waterfalls_.clear();
  found_.clear();

  Value presence;
  for (BlockId block = 0; block < function_.graph().size(); ++block) {
    if (!facts_.is_reachable(block)) continue;
    for (const Value value : function_.body(block)) {
      if (function_[value].op == Op::LanePresent) presence = value;
      if (!function_[value].is(ir::kAcrossLanes | ir::kEffect) || !uses_.is_needed(value)) continue;
      if (const char* cause = check_instruction(value); cause != nullptr && observe_in_block(value, cause))
        return;
    }
    const Vote vote = vote_of(function_, block);
    if (vote.any && !is_own_bit(vote.mask, block) && !(thorough_ && voters_agree(vote.mask, block)))
      idle_lanes_->add_branch(block, uniformity().agrees(vote.mask, block));
  }

  for (const Garbage& garbage : garbage_) {
    if (!idle_lanes_->garbage_is_harmless(garbage.value, garbage.when) &&
        observe_in_block(garbage.value, garbage.cause))
      return;
  }
  if (presence && !idle_lanes_->absent_lanes_are_harmless())
    observe(presence, "lanes past the end of the group may run");
  if (found_.empty()) check_branches();
}

void WaveAnalysis::check_branches() {
  for (BlockId block; (block = idle_lanes_->find_harmful_branch()) != kNoBlock;) {
    const Vote vote = vote_of(function_, block);
    if (!thorough_ && voters_agree(vote.mask, block)) {
      thorough_ = true;
      return attempt();
    }
    std::string cause =
        idle_lanes_->met_barrier()
            ? fmt::format("lanes have to wait for each other under the branch in block {}", block)
            : fmt::format("the branch on a mask in block {} may do more than skip masked work", block);
    if (observe(vote.any, std::move(cause))) return;
  }
}

const char* WaveAnalysis::check_instruction(Value value) {
  const ir::Inst& inst = function_[value];
  const Value x = inst.args[0];
  if (inst.op == Op::WaveBarrier) return "memory is shared between lanes with no barrier";
  if (inst.op == Op::AwaitTurn) return "waves take turns";
  if (!inst.is(ir::kAcrossLanes) || uniformity().is_uniform(x)) return nullptr;
  switch (inst.op) {
  case Op::LevelShuffle: return nullptr;
  case Op::Ballot:
    // A register that once held a mask may stand in for an undefined number.
    garbage_.push_back({value, Literal::of(true), "a mask is used as a number"});
    return nullptr;
  case Op::Any:
    if (is_own_bit(x, inst.block)) return nullptr;
    if (uniformity().agrees(x, inst.block)) {
      idle_lanes_->trust(value);
      return nullptr;
    }
    if (voters_agree(x, inst.block)) return nullptr;
    if (const Value exec = lanes_of_uniform_test(x)) {
      garbage_.push_back({value, ~facts_.alias(exec), kVote});
      return nullptr;
    }
    return kVote;
  case Op::ReadFirstLane: {
    // It follows from the reads that its third operand is made of, and those are checked.
    if (inst.args[2]) return nullptr;
    if (!is_own_first_lane(value)) break;
    const Literal idle = ~facts_.at(inst.args[1], inst.block);
    if (!idle.is(false)) garbage_.push_back({value, idle, "an idle lane uses the first active lane"});
    return nullptr;
  }
  default: break;
  }
  return "another lane is read";
}

// Whether an active lane may take its own value for that of the first active lane.
bool WaveAnalysis::is_own_first_lane(Value read) {
  const ir::Inst& inst = function_[read];
  const auto lanes_agree = [&] {
    const LaneFacts::Assumption is_active(facts_, inst.block, facts_.alias(inst.args[1]));
    int steps = 64;
    return follows_from_keys(inst.args[0], inst.block, steps);
  };
  if (lanes_agree()) {
    idle_lanes_->trust(read);
    return true;
  }
  const Literal turn = idle_lanes_->find_turn(read);
  if (!turn) return agrees_within(function_, uniformity(), inst.args[0], inst.args[1]);
  const auto& compared = function_[turn.root()].args;
  waterfalls_.push_back({function_.graph()[inst.block].loop, compared[compared[0] == read ? 1 : 0], turn});
  return true;
}

// Whether it is computed from values that the lanes agree on, as they do on a key while it is their turn.
bool WaveAnalysis::follows_from_keys(Value value, BlockId block, int& steps) {
  if (!value || uniformity().agrees(value, block)) return true;
  const ir::Inst& inst = function_[value];
  for (auto loop = waterfalls_.rbegin(); loop != waterfalls_.rend() && --steps > 0; ++loop) {
    if (!function_.graph().loop_contains(loop->header, block)) break;
    if (facts_.alias(loop->key) == facts_.alias(value) &&
        facts_.at(loop->turn.root(), block).is(!loop->turn.negated()))
      return true;
  }
  if (--steps < 0 || inst.op == Op::Phi || inst.is(ir::kDivergent | ir::kReads)) return false;
  const auto follows = [&](Value operand) { return follows_from_keys(operand, block, steps); };
  if (inst.op == Op::Select && facts_.at(inst.args[0], block).is(true)) return follows(inst.args[1]);
  return std::all_of(inst.args.begin(), inst.args.end(), follows);
}

bool WaveAnalysis::is_own_bit(Value mask, BlockId block) {
  return uniformity().is_uniform(mask) || facts_.at(mask, block).is(true);
}

// A vote is on EXEC and a condition.
bool WaveAnalysis::voters_agree(Value mask, BlockId block) {
  const ir::Inst& inst = function_[mask];
  for (int exec = 0; inst.op == Op::LogicalAnd && exec < 2; ++exec) {
    if (facts_.at(inst.args[exec], block).is(true))
      return agrees_within(function_, uniformity(), inst.args[1 - exec], inst.args[exec]);
  }
  return false;
}

// Compilers bring a uniform comparison from the VALU to SCC by a vote under EXEC, which each of those lanes
// can answer by itself.
Value WaveAnalysis::lanes_of_uniform_test(Value mask) {
  const ir::Inst& inst = function_[mask];
  for (int exec = 0; inst.op == Op::LogicalAnd && exec < 2; ++exec) {
    if (uniformity().is_uniform(inst.args[1 - exec])) return inst.args[exec];
  }
  return {};
}

}  // namespace

std::string find_lane_observer(const ir::Function& function, LoneLane& lane) {
  WaveAnalysis analysis(function, lane, false);
  const auto found = analysis.find_observers(1);
  return found.empty() ? std::string() : found[0].cause;
}

Vector<Value> find_lane_observers(const ir::Function& function) {
  LoneLane lane;
  WaveAnalysis analysis(function, lane, false);
  Vector<Value> values;
  for (const Observation& found : analysis.find_observers(SIZE_MAX)) values.push_back(found.value);
  return values;
}

void keep_fatal_branches(const ir::Function& function, Vector<BlockId>& branches) {
  LoneLane lane;
  WaveAnalysis analysis(function, lane, true);
  if (!analysis.find_observers(1).empty()) branches.clear();
  std::erase_if(branches, [&](BlockId branch) { return !analysis.is_fatal(branch); });
}

}  // namespace shaderd
