#pragma once

#include "recompiler/ir/builder.h"

// Routines that bring the host's own operations on singles to the guest's results. They round to nearest
// even, and take no denormal unless they say so.
namespace shaderd::fp {

enum class Native : uint8_t {
  // These never give a denormal.
  Flush,  // takes one
  FlushedAdd,
  FlushedSub,
  FlushedMul,
  FlushedFma,
  FlushedFmaByDoubles,  // for a host that may round the product
  FlushedFmaBySingles,  // and that has no doubles to count on
  FlushedToSingle,      // of a double
  Ldexp,
  Rcp,
  RefinedRcp,  // needs a fused Fma
  Rsq,
  Sqrt,
  Exp,
  Log,
  BareLog,  // takes a denormal, and leaves the edges to the host
  Sin,
  Cos,
  Fract,
  HalfFract,
  HalfSum,      // x, y, MODE: rounded to odd, so that rounding it to a half in any direction is exact
  HalfProduct,  // x * y + z, where z is a zero: likewise. Needs a fused Fma
  HalfFma,      // for any z, to be rounded to the nearest half. Needs a fused Fma
  Widen,        // bits, MODE
  // These give a denormal only if they take one.
  Min,
  Max,
  // These give integers, and take any float.
  ToUnsigned,
  ToSigned,
};

const ir::Routine& routine_of(Native native);

// Whether the routine is among the first kind above.
bool never_gives_denormal(const ir::Routine& routine);

// Whole turns come off exactly, so a sine's zeros and peaks lie where they should however large `x` is.
ir::Value part_of_turn(ir::Builder& b, ir::Value x);

}  // namespace shaderd::fp
