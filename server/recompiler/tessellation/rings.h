#pragma once

#include <vector>

#include "recompiler/ir/builder.h"

namespace shaderd {

enum class Ring : uint8_t { OffChip, Factors };

inline ir::Value ring_offset(ir::Builder& b, Ring ring) {
  return b.ring_offset({static_cast<uint32_t>(ring)});
}

struct RingAccess {
  ir::Value access;
  Ring ring;
};

// Finds the buffer accesses that add a ring's offset register to their address, whatever their V# is. Each
// is left with a Word for its address: the bytes from where its group's part of the ring starts.
std::vector<RingAccess> extract_ring_accesses(ir::Function& function);

}  // namespace shaderd
