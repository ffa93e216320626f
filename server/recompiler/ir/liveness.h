#pragma once

#include <functional>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// Finds the values that an effect, a branch or one of `roots` depends on. Dead code is removed by not copying
// the rest. `complete` gives a phi its operands once it has proved live, and may add values to the function.
LiveValues find_live(const Function& function, std::span<const Value> roots = {},
                     const std::function<void(Value)>& complete = {});

// The effects whose results live code uses, such as an atomic's old value.
Vector<Value> effects_in_use(const Function& function);

}  // namespace shaderd::ir
