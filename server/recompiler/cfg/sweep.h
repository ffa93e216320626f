#pragma once

#include "recompiler/cfg/graph.h"

namespace shaderd {

// Visits the blocks in order, and repeats each loop until `holds(header)` says that its back edges bring
// nothing new. To stay linear it soon passes `visit` false for "optimistic", and a header must then assume
// the worst.
template <typename Visit, typename Holds>
void sweep_until_loops_hold(const Graph& graph, Visit visit, Holds holds) {
  size_t visits = 0;
  for (BlockId block = 0; block < graph.size();) {
    visit(block, ++visits < budget::kOptimisticVisitsPerBlock * graph.size());
    BlockId loop = graph[block++].loop;
    const auto has_ended = [&] { return loop != kNoBlock && graph[loop].loop_end == block; };
    while (has_ended() && holds(loop)) loop = graph[loop].outer_loop;
    if (has_ended()) block = loop;
  }
}

}  // namespace shaderd
