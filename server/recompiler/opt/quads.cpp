#include "recompiler/opt/quads.h"

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/uniformity.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// A run that holds all the blocks whose execution a branch decides, and maybe a few more.
struct Region {
  BlockId first;
  BlockId end;

  void include(Region other) {
    first = std::min(first, other.first);
    end = std::max(end, other.end);
  }
};

// Says of any region whether it holds one of a set of blocks.
class BlockSet {
 public:
  template <typename Test>
  BlockSet(uint32_t blocks, Test holds) : before_(blocks + 1) {
    for (BlockId block = 0; block < blocks; ++block)
      before_[block + 1] = before_[block] + (holds(block) ? 1 : 0);
  }
  bool meets(Region region) const { return before_[region.first] != before_[region.end]; }

 private:
  Vector<uint32_t> before_;
};

class QuadKeeper {
 public:
  explicit QuadKeeper(ir::Function& function) : function_(function), graph_(function.graph()) {}

  void run() {
    const BlockSet reads(graph_.size(), [&](BlockId block) { return any_in(block, reads_its_quad); });
    if (!reads.meets({kEntryBlock, graph_.size()})) return;
    find_regions();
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
      const bool inside = entered.meets({block, block + 1}) && misses.meets(regions_[block]);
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

  void find_regions() {
    regions_.resize(graph_.size());
    for (BlockId block = graph_.size(); block-- > 0;) {
      Region& region = regions_[block] = {block + 1, block + 1};
      const auto edges = graph_.predecessors(block);
      if (!edges.empty() &&
          std::none_of(edges.begin(), edges.end(), [&](auto edge) { return can_take(edge); }))
        continue;
      if (graph_[block].successors[0] == kNoBlock) region.end = graph_.size();
      for (uint32_t side = 0; side < 2; ++side) {
        if (!can_take({block, side})) continue;
        const BlockId target = graph_[block].successors[side];
        region.include({target, target <= block ? graph_[target].loop_end : target});
      }
      for (BlockId inner = block + 1; inner < region.end; inner = regions_[inner].end)
        region.include(regions_[inner]);
    }
    // A lane that goes round again may leave by an earlier exit.
    for (BlockId block = 0; block < graph_.size(); ++block) {
      for (BlockId inner = regions_[block].first; inner < block; inner = regions_[inner].end)
        regions_[block].end = std::max(regions_[block].end, regions_[inner].end);
    }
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
    const Value any = append(Op::Any, append(Op::LogicalOr, vote.mask, append(Op::QuadAny, vote.mask)));
    function_.block(block).condition = vote.side_if_set == 0 ? any : append(Op::LogicalNot, any);
  }

  ir::Function& function_;
  const Graph& graph_;
  Vector<Region> regions_;
};

}  // namespace

void keep_quads_together(ir::Function& function) {
  if (function.graph().size() > 2) QuadKeeper(function).run();
}

}  // namespace shaderd
