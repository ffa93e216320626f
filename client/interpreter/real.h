#pragma once

#include <cstdint>
#include <limits>

namespace shaderd::interpreter {

// Holds any f16, f32 or f64 with bits to spare, so that a result is rounded once, by encode().
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

// Numbered as in the MODE register.
enum class Rounding { NearestEven, Up, Down, TowardZero };

struct FloatFormat {
  unsigned exponent_bits;
  unsigned fraction_bits;

  static FloatFormat of_width(unsigned bits);

  unsigned width() const { return 1 + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  Real smallest_normal() const;
  Real largest() const;
  bool is_denormal(Real value) const;
  bool is_signalling(uint64_t bits) const;
  Real flush(Real value) const;
  // The biased exponent field.
  int exponent(Real value) const;
  // The distance between neighbouring values around `value`.
  Real ulp(Real value) const;

  Real decode(uint64_t bits) const;
  Real round(Real value, Rounding rounding) const;
  // Gives zero for what is below the least normal number once rounded to full precision.
  Real round_flushing(Real value, Rounding rounding) const;
  uint64_t encode(Real value, Rounding rounding = Rounding::NearestEven) const;
};

inline constexpr FloatFormat kF16{5, 10};
inline constexpr FloatFormat kF32{8, 23};
inline constexpr FloatFormat kF64{11, 52};

// a * b + c, rounded to odd, so that rounding it again to a narrower format is as good as rounding once.
// `rounding` only decides the sign of an exact zero.
Real fused(Real a, Real b, Real c, Rounding rounding);

}  // namespace shaderd::interpreter
