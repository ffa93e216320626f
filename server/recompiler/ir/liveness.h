#pragma once

#include <functional>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// Finds the values that an effect, a branch or one of `roots` depends on. Dead code is removed by not copying
// the rest. `complete` gives a phi its operands once it has proved live, and may add values to the function.
LiveValues find_live(const Function& function, std::span<const Value> roots = {},
                     const std::function<void(Value)>& complete = {});

}  // namespace shaderd::ir
