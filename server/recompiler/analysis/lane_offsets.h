#pragma once

#include <deque>

#include "common/request.h"
#include "recompiler/analysis/lane_values.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {

// A word as an unknown number that a whole wave has for the whole run, plus a known offset in each lane.
struct BaseAndOffsets {
  uint64_t base = 0;        // a hash that sums and scales as the number does; zero for none
  uint32_t zero_bits = 32;  // the low bits of the base that are known to be clear
  LaneValues offsets;
};

// Works out such words for one wave of a compute shader.
class LaneOffsets {
 public:
  LaneOffsets(const ir::Function& function, const ComputeState& state, uint32_t wave)
      : function_(function), state_(state), wave_(wave) {}

  // As the lanes of a mask see it. Each value that it runs takes one of `steps`.
  const BaseAndOffsets& of(ir::Value word, ir::Value lanes, int& steps, int depth = budget::kOffsetDepth);

 private:
  using Operands = std::array<const BaseAndOffsets*, 4>;

  BaseAndOffsets evaluate(const ir::Inst& inst, const Operands& operands) const;
  std::optional<BaseAndOffsets> move_with_base(const ir::Inst& inst, Operands operands) const;
  BaseAndOffsets unknown_number(uint64_t name) const;

  const ir::Function& function_;
  const ComputeState& state_;
  const uint32_t wave_;
  const uint64_t all_lanes_ = LaneValues::first_lanes(function_.wave_size());
  std::deque<BaseAndOffsets> words_{1};  // the first is known in no lane
  FlatMap numbers_;                      // by mask and value
};

}  // namespace shaderd
