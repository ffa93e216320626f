#pragma once

#include <cstdint>

#include "recompiler/ir/immediate.h"
#include "recompiler/ir/op.h"

namespace shaderd::ir {

// FMin and FMax pass over a NaN, and put -0 below +0. A sum of floats depends on its order, so it is not
// here.
enum class Combiner : uint8_t { Add, And, Or, Xor, UMin, UMax, SMin, SMax, FMin, FMax };

constexpr bool is_idempotent(Combiner combiner) {
  return combiner != Combiner::Add && combiner != Combiner::Xor;
}

// For integers.
constexpr Op op_of(Combiner combiner) {
  constexpr Op kOps[] = {Op::Add, Op::And, Op::Or, Op::Xor, Op::UMin, Op::UMax, Op::SMin, Op::SMax};
  return kOps[static_cast<size_t>(combiner)];
}

// What it can combine with any word and leave that as it is.
constexpr uint32_t identity_of(Combiner combiner) {
  switch (combiner) {
  case Combiner::And:
  case Combiner::UMin:
  case Combiner::FMin:
  case Combiner::FMax: return ~0U;
  case Combiner::SMin: return INT32_MAX;
  case Combiner::SMax: return 1U << 31;
  default: return 0;
  }
}

// Whose words a lane gets: those of all lanes, of the lanes up to it, or of those before it.
enum class Reach : uint8_t { All, Inclusive, Exclusive };

struct LaneFold : Immediate<LaneFold> {
  Combiner combiner = Combiner::Add;
  Reach reach = Reach::All;

  constexpr void each_field(auto visit) { visit("combiner", combiner, 4), visit("reach", reach, 2); }
};

}  // namespace shaderd::ir
