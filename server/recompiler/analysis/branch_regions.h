#pragma once

#include <algorithm>
#include <functional>

#include "recompiler/ir/function.h"

namespace shaderd {

// A run that holds all the blocks whose execution a branch decides, and maybe a few more. Those who part at
// the branch meet at `end`.
struct BranchRegion {
  BlockId first;
  BlockId end;

  void include(BranchRegion other) {
    first = std::min(first, other.first);
    end = std::max(end, other.end);
  }
};

// By block. A region holds those of all the branches in it.
Vector<BranchRegion> find_branch_regions(const Graph& graph,
                                         const std::function<bool(Graph::Edge)>& can_take);

// Says of any region whether it holds one of a set of blocks.
class BlockSet {
 public:
  template <typename Test>
  BlockSet(uint32_t blocks, Test holds) : before_(blocks + 1) {
    for (BlockId block = 0; block < blocks; ++block)
      before_[block + 1] = before_[block] + (holds(block) ? 1 : 0);
  }
  bool holds(BlockId block) const { return meets({block, block + 1}); }
  bool meets(BranchRegion region) const { return before_[region.first] != before_[region.end]; }

 private:
  Vector<uint32_t> before_;
};

}  // namespace shaderd
