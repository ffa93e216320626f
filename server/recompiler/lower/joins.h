#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A guest runs a short else with no branch, so its writes are selects after the join. Those cost an
// instruction each, and make a GPU wait there for what the other side has loaded.
//
// Returns a new phi that equals `select`, or nothing. It needs an arm that is a phi, and each edge into that
// phi to tell the select's condition.
ir::Value select_at_join(ir::Function& function, const ir::Inst& select);

// What `condition` is on an edge into a join, if the branch above that join tells.
std::optional<bool> truth_on_edge(const ir::Function& function, ir::Value condition, Graph::Edge edge);

}  // namespace shaderd
