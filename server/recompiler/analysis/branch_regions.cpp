#include "recompiler/analysis/branch_regions.h"

namespace shaderd {

Vector<BranchRegion> find_branch_regions(const Graph& graph,
                                         const std::function<bool(Graph::Edge)>& can_take) {
  Vector<BranchRegion> regions(graph.size());
  for (BlockId block = graph.size(); block-- > 0;) {
    BranchRegion& region = regions[block] = {block + 1, block + 1};
    const auto edges = graph.predecessors(block);
    if (!edges.empty() && std::ranges::none_of(edges, std::cref(can_take))) continue;
    if (graph[block].successors[0] == kNoBlock) region.end = graph.size();
    for (uint32_t side = 0; side < 2; ++side) {
      if (!can_take({block, side})) continue;
      const BlockId target = graph[block].successors[side];
      region.include({target, target <= block ? graph[target].loop_end : target});
    }
    for (BlockId inner = block + 1; inner < region.end; inner = regions[inner].end)
      region.include(regions[inner]);
  }
  // A lane that goes round again may leave by an earlier exit.
  for (BlockId block = 0; block < graph.size(); ++block) {
    for (BlockId inner = regions[block].first; inner < block; inner = regions[inner].end)
      regions[block].include(regions[inner]);
  }
  return regions;
}

}  // namespace shaderd
