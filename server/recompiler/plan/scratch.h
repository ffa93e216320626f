#pragma once

#include <span>

#include "common/plan.h"
#include "common/request.h"
#include "recompiler/ir/function.h"

// A swizzled V# that adds the lane is scratch memory. Taken for a buffer, it would need whole waves,
// barriers, and helper lanes that write.
namespace shaderd {

// For a V# that the code builds from constants, wherever its base comes from.
void use_scratch_for_built_buffers(ir::Function& function, const ShaderInfo& shader);
// For resources that a draw has shown to be such. The plan then holds later draws to that.
void use_scratch_for_resources(ir::Function& function, Plan& plan, std::span<const uint32_t> resources);

}  // namespace shaderd
