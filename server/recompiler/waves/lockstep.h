#pragma once

#include <vector>

#include "recompiler/ir/function.h"

namespace shaderd {

// Lanes of one wave run in lockstep, so compilers put no barrier between one lane's write and another's
// access. This finds each access that may depend on that, and puts a barrier before it.
//
// Where the whole group is sure to come by, that is a GroupBarrier, which the one-lane model can honour too.
// Elsewhere it is a WaveBarrier.
class Lockstep {
 public:
  void add_barriers(ir::Function& function, const ir::ValueMap<uint8_t>& live, bool one_wave);

 private:
  // Which dwords of records of `stride` bytes an access can touch, whatever record each lane picks.
  struct Footprint {
    uint32_t stride = 0;  // zero for no access
    uint64_t dwords = 0;
    bool operator==(const Footprint&) const = default;
  };

  // The accesses that no barrier has followed yet.
  struct Pending {
    Footprint loaded;
    Footprint written;
    // The atomic that did all that writing, plus one, if more of the same would commute with it.
    uint64_t only_atomic = 0;
    // Outside the group, by a hash of the resource: which have been written, and the record read from each.
    uint32_t written_resources = 0;
    std::array<uint64_t, 8> records_read{};
    bool operator==(const Pending&) const = default;
  };

  static Footprint merge(Footprint x, Footprint y);
  static Pending merge(const Pending& x, const Pending& y);
  static bool overlap(Footprint x, Footprint y);
  Pending access_of(ir::Value value) const;
  uint64_t record_of(ir::Value address) const;
  Footprint footprint_of(const ir::Inst& inst) const;
  Pending visit(BlockId block, Pending pending, bool whole_group);

  ir::Function* function_ = nullptr;
  const ir::ValueMap<uint8_t>* live_ = nullptr;
  std::vector<Pending> at_start_;
};

}  // namespace shaderd
