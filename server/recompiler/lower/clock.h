#pragma once

#include "recompiler/ir/group.h"
#include "recompiler/lower/context.h"

namespace shaderd {

// Reads the best clock that the target has for a timer, as a Vector2.
ir::Value read_timer(Lowering& lowering, ir::Timer timer);

}  // namespace shaderd
