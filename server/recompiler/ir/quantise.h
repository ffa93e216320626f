#pragma once

#include "recompiler/ir/builder.h"

namespace shaderd::ir {

// The whole number nearest to x * top, as a float, for x in [-1, 1] and top one less than a power of two.
// The product may round onto a tie, so it is checked against x * (top + 1) - x, whose steps are exact.
inline Value quantise(Builder& b, Value x, Arg top) {
  const Value nearest = b.round_even(b.fmul(x, top));
  const Value rest = b.fsub(b.fmul(x, b.fadd(top, 1.0F)), nearest);
  const Value down = b.select(b.fless(b.fadd(rest, 0.5F), x), -1.0F, 0.0F);
  return b.fadd(nearest, b.select(b.fless(x, b.fsub(rest, 0.5F)), 1.0F, down));
}

}  // namespace shaderd::ir
