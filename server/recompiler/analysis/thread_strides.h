#pragma once

#include <array>
#include <optional>

#include "common/request.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/ir/range.h"

namespace shaderd {

// A word as a sum of five parts.
struct ThreadStrides {
  static constexpr size_t kLane = 3;

  // A multiple of the thread's id on each axis that varies in a wave, and of its lane.
  std::array<uint32_t, 4> strides{};
  // An unknown number that a whole wave has for the whole run, as a hash that sums and scales as it does.
  uint64_t base = 0;
  uint32_t factor_of_base = 0;
  uint32_t constant = 0;
  // Some multiple of this, which may be another in each lane and at each time.
  uint32_t period = 0;
  // Likewise some number up to this.
  uint32_t slack = 0;

  bool is_fixed() const { return strides == decltype(strides){} && period == 0 && slack == 0; }
  // A number that divides the difference between any two lanes' words.
  uint32_t factor_of_variation() const;
  uint64_t name() const;
  ThreadStrides plus(const ThreadStrides& other) const;
  ThreadStrides times(uint32_t factor) const;
};

// The places that a word gives the lanes of a wave. Equal names give each lane the same ones.
struct OwnPlaces {
  uint32_t axes = 0;  // a bit for each on which threads that meet are equal
  uint64_t name = 0;
};

class StrideFinder {
 public:
  StrideFinder(const ir::Function& function, const ShaderInfo& shader);

  // What to keep of a term that a mask, a clamp or a test makes small.
  enum class SmallTerms : uint8_t { Parts, Bound };

  // As the lanes of a mask see it.
  ThreadStrides of(ir::Value word, ir::Value lanes, SmallTerms small = SmallTerms::Parts);
  // For a word that stands for `extent` places from there on.
  OwnPlaces places_of(ThreadStrides word, uint32_t extent) const;
  bool tell_all_lanes_apart(uint32_t axes) const { return axes != 0 && axes == varying_axes_; }

 private:
  ThreadStrides of_term(ir::Value word, ir::Value lanes, SmallTerms small, int depth);
  std::optional<ThreadStrides> of_operation(const ir::Inst& inst, ir::Value lanes, SmallTerms small,
                                            int depth);
  uint32_t bound_by_mask(ir::Value word, ir::Value lanes);
  ThreadStrides of_unknown(ir::Value word, ir::Value lanes);
  uint32_t factor_of_steps(ir::Value phi, ir::Value next, int& room) const;

  const ir::Function& function_;
  ir::Ranges ranges_{function_, {}};
  uint32_t varying_axes_ = 0;
  std::array<uint32_t, 4> ids_in_wave_{};
  std::optional<Uniformity> uniformity_;  // which few shaders need
};

}  // namespace shaderd
