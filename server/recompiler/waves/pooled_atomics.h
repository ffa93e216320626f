#pragma once

#include <vector>

#include "recompiler/passes/liveness.h"
#include "recompiler/waves/uniformity.h"

namespace shaderd {

// Compilers pool an atomic that every lane aims at one address: the wave combines its operands, and elects a
// lane to apply the total. Where the old value is not wanted, each lane can as well apply its own, and that
// may leave nothing that looks across the wave. The host's driver then pools it for its own subgroups.
class PooledAtomics {
 public:
  void spread(ir::Function& function, Liveness& liveness, Uniformity& uniformity);
  // Switches between the function as it was, and as spread() left it. A V# that adds the lane needs the
  // first.
  void keep_pooled(ir::Function& function, bool pooled);

 private:
  struct Candidate {
    ir::Value atomic;
    ir::Value electorate;
    ir::Value lanes;
    ir::Value operand;
  };

  // With the operands that the function does not have at present.
  struct Change {
    ir::Value value;
    std::array<ir::Value, 4> args;
  };

  void consider(ir::Function& function, ir::Value atomic);
  void drop_those_in_use(const ir::Function& function, const ir::ValueMap<uint8_t>& live);

  std::vector<Candidate> candidates_;
  std::vector<ir::Value> votes_;
  std::vector<Change> changes_;
  bool pooled_ = false;
};

}  // namespace shaderd
