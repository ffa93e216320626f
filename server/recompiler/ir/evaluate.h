#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "recompiler/ir/op.h"

namespace shaderd::ir {

constexpr uint32_t low_bits(uint32_t width) { return width >= 32 ? ~0U : (1U << width) - 1; }

constexpr uint32_t reversed(uint32_t bits) {
  uint32_t result = 0;
  for (int bit = 0; bit < 32; ++bit) result |= (bits >> bit & 1) << (31 - bit);
  return result;
}

constexpr uint32_t signed_field(uint32_t bits, uint32_t offset, uint32_t width) {
  if (width == 0) return 0;
  const uint32_t sign = 1U << (std::min(width, 32U) - 1);
  return ((bits >> (offset & 31) & low_bits(width)) ^ sign) - sign;
}

// The result of an integer or Bool operation on known operands, or nothing for any other operation.
constexpr std::optional<uint32_t> evaluate(Op op, const std::array<uint32_t, 4>& operands) {
  const auto [x, y, z, w] = operands;
  const auto signed_x = static_cast<int32_t>(x);
  const auto signed_y = static_cast<int32_t>(y);
  switch (op) {
  case Op::Copy: return x;
  case Op::Select: return x != 0 ? y : z;
  case Op::LogicalNot: return x == 0;
  case Op::Add: return x + y;
  case Op::Sub: return x - y;
  case Op::Mul: return x * y;
  case Op::UMulHigh: return static_cast<uint32_t>(uint64_t{x} * y >> 32);
  case Op::SMulHigh: return static_cast<uint32_t>(int64_t{signed_x} * signed_y >> 32);
  case Op::UDiv: return y == 0 ? 0 : x / y;
  case Op::UMod: return y == 0 ? 0 : x % y;
  case Op::Not: return ~x;
  case Op::LogicalAnd:
  case Op::And: return x & y;
  case Op::LogicalOr:
  case Op::Or: return x | y;
  case Op::LogicalXor:
  case Op::Xor: return x ^ y;
  case Op::ShiftLeft: return x << (y & 31);
  case Op::ShiftRight: return x >> (y & 31);
  case Op::ShiftSigned: return signed_x >> (y & 31);
  case Op::UField: return x >> (y & 31) & low_bits(z);
  case Op::SField: return signed_field(x, y, z);
  case Op::InsertField: return (x & ~(low_bits(w) << (z & 31))) | (y & low_bits(w)) << (z & 31);
  case Op::BitCount: return std::popcount(x);
  case Op::BitReverse: return reversed(x);
  case Op::LowestBit: return x == 0 ? -1 : std::countr_zero(x);
  case Op::HighestBit: return 31 - std::countl_zero(x);
  case Op::UMin: return std::min(x, y);
  case Op::UMax: return std::max(x, y);
  case Op::SMin: return std::min(signed_x, signed_y);
  case Op::SMax: return std::max(signed_x, signed_y);
  case Op::Equal: return x == y;
  case Op::NotEqual: return x != y;
  case Op::ULess: return x < y;
  case Op::ULessEqual: return x <= y;
  case Op::SLess: return signed_x < signed_y;
  case Op::SLessEqual: return signed_x <= signed_y;
  case Op::PairNonZero: return (x | y) != 0;
  default: return std::nullopt;
  }
}

}  // namespace shaderd::ir
