#pragma once

#include <optional>

#include "common/request.h"
#include "common/variant.h"
#include "recompiler/ir/function.h"
#include "recompiler/ir/memory.h"

namespace shaderd {

// A fill as far as the code tells it. Its descriptors are still places in Plan::resources, and whether its
// elements lie side by side depends on the V#.
struct FillPattern {
  ConstantFill fill;
  ir::Access store;
};

// For a function whose resources are tracked and whose only effect is `effect`.
std::optional<FillPattern> find_constant_fill(const ir::Function& function, const ShaderInfo& shader,
                                              ir::Value effect);

}  // namespace shaderd
