#pragma once

#include "recompiler/ir/function.h"
#include "recompiler/ir/stage.h"

namespace shaderd {

struct RingAccess {
  ir::Value access;
  ir::Ring ring;
};

// Finds the buffer accesses that add a ring's offset register to their address, whatever their V# is. Each
// is left with a Word for its address: the bytes from where its group's part of the ring starts.
Vector<RingAccess> extract_ring_accesses(ir::Function& function);

}  // namespace shaderd
