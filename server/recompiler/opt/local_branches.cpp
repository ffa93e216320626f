#include "recompiler/opt/local_branches.h"

#include <numeric>

#include "recompiler/analysis/branch_regions.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/analysis/wave_analysis.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/liveness.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// In a deeper nest, a Reconverge could make the structuriser refuse the shader.
constexpr int kDeepestLoop = 12;

bool has_plain_loops(const Graph& graph) {
  for (BlockId header = 0; header < graph.size(); ++header) {
    if (!graph.is_loop_header(header)) continue;
    int depth = 0;
    for (BlockId loop = header; loop != kNoBlock; loop = graph[loop].outer_loop) {
      if (graph[loop].irreducible || ++depth > kDeepestLoop) return false;
    }
  }
  return true;
}

// Takes every branch for local, and gives to the wave each one that the one-lane proof then objects to.
class Localiser {
 public:
  Localiser(ir::Function& function, const Uniformity& uniformity, Vector<BlockId> votes, bool loops_need_wave)
      : function_(function),
        graph_(function.graph()),
        uniformity_(uniformity),
        branches_(std::move(votes)),
        needs_wave_(graph_.size()) {
    for (BlockId block = 0; loops_need_wave && block < graph_.size(); ++block)
      needs_wave_[block] = graph_.is_loop_header(block);
  }

  void run() {
    sort_operations();
    // The proof for each branch counts on all the others, so one that fails starts them all again.
    for (int attempt = 0; attempt < budget::kLocalBranchAttempts; ++attempt) {
      give_up_branches();
      if (branches_.empty()) return;
      give_up_reads();
      const Vector<Value> observers = find_lane_observers(lone_view());
      if (observers.empty()) return localise();
      for (const Value observer : observers) {
        const BlockId block = function_[observer].block;
        needs_wave_[block] = true;
        if (function_[observer].op == Op::Any) is_harmful_[block] = true;
      }
    }
  }

 private:
  // Each branch gets a vote of its own, so any other that stays live is used as a value.
  void sort_operations() {
    const uint32_t first_own_vote = function_.size();
    for (const BlockId branch : branches_) branch_on(function_, branch, vote_of(function_, branch).mask);
    const ir::LiveValues live = find_live(function_);
    for (Value value{1}; value.id < first_own_vote; ++value.id) {
      if (live[value] == 0 || !involves_other_lanes(function_[value])) continue;
      if (may_read_own_lanes(function_[value])) {
        reads_.push_back(value);
      } else {
        shared_.push_back(value);
        needs_wave_[function_[value].block] = true;
      }
    }
  }

  bool involves_other_lanes(const ir::Inst& inst) const {
    if (inst.op == Op::Reduce || inst.op == Op::Scan) return true;
    if (inst.is(ir::kAcrossLanes)) return !uniformity_.is_uniform(inst.args[0]);
    if (inst.op == Op::Demote || inst.op == Op::ExportPixel || reads_its_quad(inst)) return true;
    return inst.is(ir::kEffect) && !inst.is(ir::kPredicated) && inst.op != Op::MemoryFence;
  }

  // A read that follows from others has to share their fate, as those of one block do.
  bool may_read_own_lanes(const ir::Inst& inst) const {
    if (inst.op != Op::ReadFirstLane) return false;
    const auto is_beside = [&](Value read) { return function_[read].block == inst.block; };
    Value others = inst.args[2];
    while (function_[others].op == Op::Or && is_beside(function_[others].args[1]))
      others = function_[others].args[0];
    return !others || (function_[others].op != Op::Or && is_beside(others));
  }

  // The wave also gets the branches around what it has.
  void give_up_branches() {
    const BlockSet together(graph_.size(), [&](BlockId block) { return needs_wave_[block]; });
    std::erase_if(branches_, [&](BlockId branch) {
      const bool is_shared = is_harmful_[branch] || together.meets(regions_[branch]);
      if (is_shared) shared_.push_back(vote_of(function_, branch).any);
      return is_shared;
    });
  }

  // Under no local branch, the wave's own read is as cheap.
  void give_up_reads() {
    Vector<BlockId> ends(graph_.size());
    for (const BlockId branch : branches_) {
      const auto [first, end] = regions_[branch];
      if (first != end) ends[first] = std::max(ends[first], end);
    }
    std::inclusive_scan(ends.begin(), ends.end(), ends.begin(), std::ranges::max);
    std::erase_if(reads_, [&](Value read) {
      const bool is_shared = ends[function_[read].block] <= function_[read].block;
      if (is_shared) shared_.push_back(read);
      return is_shared;
    });
  }

  // The function as one lane sees it: what the wave does stores its operands away, and loads a result.
  ir::Function lone_view() const {
    ir::Function view = function_;
    const auto hide = [&](Value value) {
      const ir::Inst& inst = function_[value];
      for (const Value operand : inst.args) {
        if (operand) view.insert_after(value, Op::StoreLocal, Type::Void, {operand});
      }
      const bool is_uniform = inst.is(ir::kAcrossLanes) && !inst.is(ir::kDivergent);
      view.redefine(value, is_uniform ? Op::LoadLocal : Op::LoadOutput);
    };
    for (const Value value : shared_) {
      if (!function_[value].is(ir::kEffect) || !function_[value].is(ir::kPredicated)) hide(value);
    }
    for (const Value value : function_.find_all(is_true_in_lone_lane)) {
      if (function_[value].op == Op::Live) {
        view.replace(value, function_[value].args[0]);
      } else {
        hide(value);
      }
    }
    return view;
  }

  void localise() {
    for (const Value read : reads_)
      function_.redefine(read, Op::LocalFirstLane, {function_[read].args[0], function_[read].args[1]});
    for (const BlockId branch : branches_) {
      const Vote vote = vote_of(function_, branch);
      function_.redefine(vote.any, Op::LocalAny, {vote.mask});
      const BlockId meeting = regions_[branch].end;
      if (meeting != graph_.size() && function_.block(meeting).reachable &&
          function_[function_.block(meeting).first].op != Op::Reconverge)
        function_.insert(meeting, {}, Op::Reconverge, Type::Void);
    }
  }

  ir::Function& function_;
  const Graph& graph_;
  const Uniformity& uniformity_;
  const Vector<BranchRegion> regions_ =
      find_branch_regions(graph_, [&](Graph::Edge edge) { return function_.can_take(edge); });
  // What may yet be local.
  Vector<BlockId> branches_;
  Vector<Value> reads_;
  // What the whole wave does, and in which blocks.
  Vector<Value> shared_;
  Vector<bool> needs_wave_;
  Vector<bool> is_harmful_ = Vector<bool>(graph_.size());
};

}  // namespace

void localise_branches(ir::Function& function, bool loops_need_wave) {
  Vector<BlockId> votes;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (vote_of(function, block).any) votes.push_back(block);
  }
  if (votes.empty() || !has_plain_loops(function.graph())) return;
  const Uniformity uniformity(function);
  std::erase_if(votes, [&](BlockId block) { return uniformity.is_uniform(vote_of(function, block).mask); });
  if (!votes.empty()) Localiser(function, uniformity, std::move(votes), loops_need_wave).run();
}

}  // namespace shaderd
