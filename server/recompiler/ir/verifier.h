#pragma once

#include "recompiler/ir/function.h"

namespace shaderd::ir {

enum class Rule : uint8_t {
#define RULE(name, text) name,
#include "recompiler/ir/rules.def"
#undef RULE
};

// Refuses with ErrorCode::Internal, naming the rule and the instruction, unless a rule holds.
void expect(bool holds, Rule rule, const Function& function, BlockId block, Value value = {});

// Checks a function against rules.def. It takes nothing that a pass has worked out on trust.
void verify(const Function& function, Phase phase);

}  // namespace shaderd::ir
