#pragma once

#include <cstdint>

// The fields of the MODE register, and the formats that they govern.
namespace shaderd::fp {

// Two bits for singles and then two for the other widths.
inline constexpr uint32_t kRoundingBits = 0x0f;
inline constexpr uint32_t kDx10Clamp = 1 << 8;
inline constexpr uint32_t kIeee = 1 << 9;
inline constexpr uint32_t kHalfOverflow = 1 << 23;

enum Rounding : uint32_t { kNearestEven, kUpward, kDownward, kTowardZero };

// Single comes first so that it is an instruction's default `imm`.
enum class Width : uint8_t { Single, Half, Double };

struct Format {
  unsigned exponent_bits;
  unsigned fraction_bits;
  unsigned rounding_shift;  // in MODE

  constexpr unsigned bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr unsigned words() const { return (bits() + 31) / 32; }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }

  constexpr uint64_t sign() const { return uint64_t{1} << (bits() - 1); }
  constexpr uint64_t least_normal() const { return uint64_t{1} << fraction_bits; }
  constexpr uint64_t infinity() const { return sign() - least_normal(); }
  constexpr uint64_t quiet() const { return least_normal() >> 1; }
  constexpr uint64_t power_of_two(int exponent) const { return least_normal() * (bias() + exponent); }
  constexpr uint64_t one() const { return power_of_two(0); }
  // What an invalid operation gives.
  constexpr uint64_t default_nan() const { return sign() | infinity() | quiet(); }

  // Bits of MODE.
  constexpr uint32_t rounding() const { return 3 << rounding_shift; }
  constexpr uint32_t keeps_inputs() const { return 0x10 << rounding_shift; }
  constexpr uint32_t keeps_outputs() const { return 0x20 << rounding_shift; }
  constexpr uint32_t denormals() const { return keeps_inputs() | keeps_outputs(); }
};

inline constexpr Format kHalf{5, 10, 2};
inline constexpr Format kSingle{8, 23, 0};
inline constexpr Format kDouble{11, 52, 2};

constexpr const Format& format_of(Width width) {
  return width == Width::Single ? kSingle : width == Width::Half ? kHalf : kDouble;
}

}  // namespace shaderd::fp
