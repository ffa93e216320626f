#pragma once

#include <span>

#include "recompiler/ir/function.h"

namespace shaderd {

// A hull program's LDS, or its off-chip ring.
struct PatchSpace {
  std::span<const ir::Value> accesses;  // each with a Word for its address
  uint32_t bytes = 0;
  bool outlives_program = false;
};

// Both lie in device memory, where lanes meet only across a device-wide fence. Most addresses follow from the
// lane's number, so this gives a load its words straight from the lanes that stored them, and drops the
// stores that nothing reads any more. No result may depend on a patch's place in its group, so the first
// patch's addresses stand for all.
void forward_patch_stores(ir::Function& function, uint32_t lanes, const PatchSpace& space);

}  // namespace shaderd
