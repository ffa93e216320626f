#pragma once

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// Refuses with ErrorCode::Internal, the rule and the instruction unless, in every reachable block:
//   - each instruction is listed once, in the block that it names, with phis apart from the rest;
//   - its operands have the number and types of its signature;
//   - each definition comes before its uses, on every path;
//   - each phi has an operand of its own type for every edge that can be taken;
//   - there is a Bool condition exactly if the block branches.
void verify(const Function& function);

}  // namespace shaderd::ir
