#pragma once

#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Addresses in LDS mostly follow from a thread's place in its group, and so can be worked out. This runs each
// wave of a compute shader with all else unknown. It returns true if, on each pass through a run of `watched`
// blocks, no lane touches a dword that another has written there, or writes one that another has read.
bool lanes_keep_to_own_dwords(const ir::Function& function, const ir::LiveValues& live,
                              const ShaderInfo& shader, const Vector<bool>& watched);

}  // namespace shaderd
