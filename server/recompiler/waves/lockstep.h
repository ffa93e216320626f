#pragma once

#include <vector>

#include "recompiler/ir/function.h"

namespace shaderd {

// Lanes of one wave run in lockstep, so compilers put no barrier between one lane's write and another's
// read. This finds each access that may depend on that, and puts a WaveBarrier before it.
class Lockstep {
 public:
  void add_barriers(ir::Function& function, const ir::ValueMap<uint8_t>& live);

 private:
  // The accesses that no barrier has followed yet.
  struct Pending {
    uint8_t shared = 0;
    uint64_t written_resources = 0;  // by a hash
    bool operator==(const Pending&) const = default;
  };

  Pending visit(BlockId block, Pending pending);

  ir::Function* function_ = nullptr;
  const ir::ValueMap<uint8_t>* live_ = nullptr;
  std::vector<Pending> at_start_;
};

}  // namespace shaderd
