#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// The guest's barrier counts waves, wherever each has stopped, and waits for none that has ended. Vulkan
// wants every invocation at the same instruction.
//
// So the function becomes a loop around one barrier. On each round a wave goes on from where it stopped, as
// far as its next barrier or its end, and those that have ended keep the others company. `graph` gets the new
// graph. A `closing` block, which has no phi and no successor, comes after the loop.
ir::Function meet_at_one_barrier(const ir::Function& function, BlockId closing, Graph& graph);

}  // namespace shaderd
