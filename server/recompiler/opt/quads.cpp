#include "recompiler/opt/quads.h"

#include "recompiler/analysis/branch_regions.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/ir/image.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

class QuadKeeper {
 public:
  explicit QuadKeeper(ir::Function& function) : function_(function), graph_(function.graph()) {}

  void run() {
    const BlockSet reads(graph_.size(), [&](BlockId block) { return any_in(block, ir::reads_its_quad); });
    if (!reads.meets({kEntryBlock, graph_.size()})) return;
    regions_ = find_branch_regions(graph_, [&](Graph::Edge edge) { return can_take(edge); });
    Vector<BlockId> votes;
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (vote_of(function_, block).any && reads.meets(regions_[block])) votes.push_back(block);
    }
    if (votes.empty()) return;
    std::stable_sort(votes.begin(), votes.end(),
                     [&](BlockId x, BlockId y) { return regions_[x].first < regions_[y].first; });

    Vector<BlockId> splits = those_that_split(votes);
    const BlockSet misses = blocks_under(splits, [&](BlockId block, std::span<const BlockId> around) {
      return any_in(block, [&](const ir::Inst& inst) { return misses_lanes(inst, around); });
    });
    std::erase_if(splits, [&](BlockId block) { return !misses.meets(regions_[block]); });

    // Idle lanes now come into these regions, and must not drop out at a branch inside.
    const BlockSet entered = blocks_under(splits, [](BlockId, auto) { return true; });
    std::sort(splits.begin(), splits.end());
    for (const BlockId block : votes) {
      const bool inside = entered.holds(block) && misses.meets(regions_[block]);
      if (inside || std::binary_search(splits.begin(), splits.end(), block)) widen(block);
    }
  }

 private:
  template <typename Test>
  bool any_in(BlockId block, Test test) const {
    for (const Value value : function_.body(block)) {
      if (test(function_[value])) return true;
    }
    return false;
  }

  // Those that lie in the region of one of `branches` and pass a test, which is given the branches around.
  template <typename Test>
  BlockSet blocks_under(std::span<const BlockId> branches, Test test) const {
    Vector<BlockId> around;
    return BlockSet(graph_.size(), [&](BlockId block) {
      for (; !branches.empty() && regions_[branches[0]].first == block; branches = branches.subspan(1))
        around.push_back(branches[0]);
      while (!around.empty() && regions_[around.back()].end <= block) around.pop_back();
      return !around.empty() && test(block, around);
    });
  }

  // A gradient of coordinates that idle lanes did not compute is garbage on the hardware too.
  bool misses_lanes(const ir::Inst& inst, std::span<const BlockId> around) const {
    if (!has_implicit_gradients(inst)) return inst.is(ir::kQuad);
    if (around.size() > budget::kBranchesAroundSample ||
        home_of_coordinates(inst) < regions_[around.back()].first)
      return true;
    return !std::ranges::all_of(around, [&](BlockId branch) { return lets_in(branch, inst.args[0]); });
  }

  // Whether the branch's mask has all of `lanes`. That of a back edge is a phi on the next trip.
  bool lets_in(BlockId branch, Value lanes) const {
    const Vote vote = vote_of(function_, branch);
    const BlockId target = graph_[branch].successors[vote.side_if_set];
    for (const Value phi : function_.phis(target)) {
      const bool comes_round =
          target <= branch && function_.incoming(phi)[graph_[branch].slots[vote.side_if_set]] == vote.mask;
      if (comes_round && implies(function_, Literal(lanes), Literal(phi))) return true;
    }
    return implies(function_, Literal(lanes), Literal(vote.mask));
  }

  // A loop's phi counts as what it starts with, since a waterfall loop carries its coordinates round.
  BlockId home_of_coordinates(const ir::Inst& sample) const {
    BlockId home = kEntryBlock;
    for (Value coordinate : function_[function_[sample.args[3]].args[0]].args) {
      while (function_[coordinate].op == Op::Phi && graph_.is_loop_header(function_[coordinate].block))
        coordinate = function_.incoming(coordinate)[0];
      home = std::max(home, function_[coordinate].block);
    }
    return home;
  }

  bool can_take(Graph::Edge edge) const {
    if (!function_.can_take(edge)) return false;
    const Vote vote = vote_of(function_, edge.from);
    return function_[vote.mask].op != Op::Live || edge.side == vote.side_if_set;
  }

  Vector<BlockId> those_that_split(Vector<BlockId> votes) const {
    LaneFacts facts;
    facts.find(function_);
    const Uniformity uniformity(function_, &facts, nullptr, true);
    std::erase_if(votes, [&](BlockId block) {
      const Value mask = vote_of(function_, block).mask;
      return facts.at(mask, block).is_constant_bool() || uniformity.agrees(mask, block);
    });
    return votes;
  }

  void widen(BlockId block) {
    const Vote vote = vote_of(function_, block);
    if (function_[vote.mask].op == Op::Live) return;
    const auto append = [&](Op op, Value x, Value y = {}) {
      return function_.insert(block, function_.block(block).last, op, Type::Bool, {x, y});
    };
    branch_on(function_, block, append(Op::LogicalOr, vote.mask, append(Op::QuadAny, vote.mask)));
  }

  ir::Function& function_;
  const Graph& graph_;
  Vector<BranchRegion> regions_;
};

}  // namespace

void keep_quads_together(ir::Function& function) {
  if (function.graph().size() > 2) QuadKeeper(function).run();
}

}  // namespace shaderd
