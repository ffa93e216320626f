#include "interpreter/real.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

namespace shaderd::interpreter {

FloatFormat FloatFormat::of_width(unsigned bits) { return bits == 16 ? kF16 : bits == 32 ? kF32 : kF64; }

Real FloatFormat::smallest_normal() const { return std::bit_cast<double>(uint64_t(1024 - bias()) << 52); }
Real FloatFormat::largest() const { return std::ldexp(2 - std::ldexp(1.0, -int(fraction_bits)), bias()); }
bool FloatFormat::is_denormal(Real value) const { return value != 0 && std::abs(value) < smallest_normal(); }
Real FloatFormat::flush(Real value) const {
  return is_denormal(value) ? std::copysign(Real{0}, value) : value;
}

bool FloatFormat::is_signalling(uint64_t bits) const {
  return std::isnan(decode(bits)) && (bits >> (fraction_bits - 1) & 1) == 0;
}

int FloatFormat::exponent(Real value) const {
  if (!std::isfinite(value)) return 2 * bias() + 1;
  return value == 0 ? 0 : std::max(std::ilogb(value) + bias(), 0);
}

Real FloatFormat::ulp(Real value) const {
  return std::ldexp(Real{1}, std::max(exponent(value), 1) - bias() - int(fraction_bits));
}

// Nearly all work is in single precision and rounds to nearest, which the host does far faster.
Real FloatFormat::decode(uint64_t bits) const {
  if (const auto single = std::bit_cast<float>(uint32_t(bits)); width() == 32 && !std::isnan(single))
    return single;
  const uint64_t fraction = bits & ((1ull << fraction_bits) - 1);
  const int biased = int(bits >> fraction_bits & ((1u << exponent_bits) - 1));
  const uint64_t significand = biased == 0 ? fraction : fraction | 1ull << fraction_bits;
  const Real magnitude =
      biased == 2 * bias() + 1
          ? (fraction == 0 ? kInfinity : kNan)
          : std::ldexp(double(significand), std::max(biased, 1) - bias() - int(fraction_bits));
  return (bits >> (width() - 1) & 1) != 0 ? -magnitude : magnitude;
}

Real FloatFormat::round(Real value, Rounding rounding) const {
  if (!std::isfinite(value) || value == 0) return value;
  if (width() == 32 && rounding == Rounding::NearestEven) return float(value);
  const bool outward = rounding == (value > 0 ? Rounding::Up : Rounding::Down);
  const Real step = ulp(value);
  const Real steps = std::abs(value) / step;
  Real magnitude = step * (rounding == Rounding::NearestEven ? std::rint(steps)
                           : outward                         ? std::ceil(steps)
                                                             : std::floor(steps));
  if (magnitude > largest()) magnitude = rounding == Rounding::NearestEven || outward ? kInfinity : largest();
  return std::copysign(magnitude, value);
}

Real FloatFormat::round_flushing(Real value, Rounding rounding) const {
  if (!is_denormal(value)) return round(value, rounding);
  return flush(round(2 * value, rounding) / 2);
}

uint64_t FloatFormat::encode(Real value, Rounding rounding) const {
  value = round(value, rounding);
  if (width() == 32 && !std::isnan(value)) return std::bit_cast<uint32_t>(float(value));
  const uint64_t head = (uint64_t{std::signbit(value)} << exponent_bits | exponent(value)) << fraction_bits;
  if (std::isnan(value)) return head | 1ull << (fraction_bits - 1);
  if (std::isinf(value)) return head;
  return head | (uint64_t(std::abs(value) / ulp(value)) & ((1ull << fraction_bits) - 1));
}

Real fused(Real a, Real b, Real c, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c)) return a * b + c;
  // Two single-precision significands multiply exactly, and fmal is slow.
  const bool short_factors = b == 1 || (float(a) == a && float(b) == b);
  if (const Real sum = a * b + c; short_factors && sum != 0 && sum - c == a * b && sum - a * b == c)
    return sum;
  const auto compute = [&](int direction) {
    std::fesetround(direction);
    // Volatile on both sides, or the compiler moves the arithmetic past a change of direction.
    const volatile Real addend = c;
    const volatile Real result = short_factors ? a * b + addend : std::fma(a, b, addend);
    std::fesetround(FE_TONEAREST);
    return Real{result};
  };
  const Real below = compute(FE_DOWNWARD);
  const Real above = compute(FE_UPWARD);
  if (below == above) return rounding == Rounding::Down ? below : above;
  int unused = 0;
  const auto significand = uint64_t(std::ldexp(std::abs(std::frexp(below, &unused)), 64));
  return significand % 2 != 0 ? below : above;
}

}  // namespace shaderd::interpreter
