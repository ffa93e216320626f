#pragma once

#include "recompiler/lower/lanes/host_wave.h"

// The guest writes memory from any lane that EXEC enables, but the host drops what a helper invocation
// writes.
namespace shaderd {

bool is_dropped_in_helpers(const ir::Inst& inst);
// Has the first covered pixel do the write of each lane of its quad in turn. The wave must be that quad.
ir::Value write_by_proxy(ir::Builder& b, const HostWave& quad, const ir::Inst& write);

}  // namespace shaderd
