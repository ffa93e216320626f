#pragma once

#include <optional>

#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// A value in each lane of a wave, as far as it is known before the shader runs.
struct LaneValues {
  uint64_t known = 0;
  std::array<uint32_t, 64> words{};  // a Bool is 0 or 1 even where it is unknown

  static constexpr uint64_t first_lanes(uint32_t count) { return ~uint64_t{0} >> (64 - count); }
  static LaneValues of(uint64_t lanes, std::invocable<uint32_t> auto word_in) {
    LaneValues values{lanes};
    for (uint32_t lane = 0; lane < values.words.size(); ++lane) values.words[lane] = word_in(lane);
    return values;
  }
  static LaneValues of(uint64_t lanes, uint32_t word) {
    return of(lanes, [word](uint32_t /*lane*/) { return word; });
  }

  uint64_t known_set() const;
  uint64_t known_clear() const { return known & ~known_set(); }
  // The word that all of `lanes` are known to have.
  std::optional<uint32_t> common_to(uint64_t lanes) const;
  // Keeps what both have in common.
  void meet(const LaneValues& other);
};

// The lanes that have touched some memory.
struct LaneAccesses {
  uint64_t readers = 0;
  uint64_t writers = 0;

  bool race_with(uint32_t lane, bool writes) const {
    return ((writers | (writes ? readers : 0)) & ~(uint64_t{1} << lane)) != 0;
  }
  void add(uint32_t lane, bool writes) { (writes ? writers : readers) |= uint64_t{1} << lane; }
};

// For an input that tells a compute shader's thread its place in the group.
std::optional<LaneValues> thread_id_in_wave(const ir::Inst& inst, const ComputeState& state,
                                            uint32_t wave_size, uint32_t wave);

// Runs one instruction in `lanes`, which are the whole wave. Of the inputs it knows only constants and
// LaneId. The operands that the instruction lacks are not looked at, but have to be there.
LaneValues evaluate_lanes(const ir::Inst& inst, const std::array<const LaneValues*, 4>& operands,
                          uint64_t lanes);

}  // namespace shaderd
