#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace shaderd::interpreter {

// Wide enough that no instruction's arithmetic overflows before its result is cut to size.
using Int = __int128;

constexpr Int ones(unsigned count) {
  return count >= 128 ? -1 : static_cast<Int>(~(~__uint128_t{0} << count));
}
constexpr Int field(Int value, unsigned low, unsigned count) { return value >> low & ones(count); }
constexpr bool bit(Int value, unsigned position) { return (value >> position & 1) != 0; }

constexpr Int signed_field(Int value, unsigned low, unsigned count) {
  const Int bits = field(value, low, count);
  return count != 0 && bit(bits, count - 1) ? bits | ~ones(count) : bits;
}

constexpr Int with_field(Int value, unsigned low, unsigned count, Int part) {
  return (value & ~(ones(count) << low)) | (part & ones(count)) << low;
}

constexpr Int pair(Int low, Int high) { return with_field(field(low, 0, 16), 16, 16, high); }

constexpr Int saturate(Int value, unsigned width, bool is_signed) {
  const Int high = ones(width - is_signed);
  return std::clamp<Int>(value, is_signed ? ~high : 0, high);
}

// `width` is at most 64.
constexpr int count_ones(Int value, unsigned width) {
  return std::popcount(uint64_t(field(value, 0, width)));
}

constexpr Int reversed(Int value, unsigned width) {
  Int result = 0;
  for (unsigned i = 0; i < width; ++i) result = result << 1 | bit(value, i);
  return result;
}

// How many bits precede the first set one, or -1.
constexpr int first_from_bottom(Int value, unsigned width) {
  for (unsigned i = 0; i < width; ++i) {
    if (bit(value, i)) return static_cast<int>(i);
  }
  return -1;
}

constexpr int first_from_top(Int value, unsigned width) {
  return first_from_bottom(reversed(value, width), width);
}

}  // namespace shaderd::interpreter
