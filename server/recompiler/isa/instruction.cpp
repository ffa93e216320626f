#include "recompiler/isa/instruction.h"

#include <algorithm>

namespace shaderd {
namespace {

struct InlineFloat {
  uint16_t f16;
  uint32_t f32;
  uint64_t f64;
};

constexpr std::array<InlineFloat, 9> kInlineFloats{{
    {0x3800, 0x3f000000, 0x3fe0000000000000},
    {0xb800, 0xbf000000, 0xbfe0000000000000},
    {0x3c00, 0x3f800000, 0x3ff0000000000000},
    {0xbc00, 0xbf800000, 0xbff0000000000000},
    {0x4000, 0x40000000, 0x4000000000000000},
    {0xc000, 0xc0000000, 0xc000000000000000},
    {0x4400, 0x40800000, 0x4010000000000000},
    {0xc400, 0xc0800000, 0xc010000000000000},
    {0x3118, 0x3e22f983, 0x3fc45f306dc9c882},
}};

}  // namespace

unsigned Instruction::image_address(unsigned index) const {
  const unsigned listed = 4 * (size - 2u);
  if (listed == 0 || index == 0) return std::min(address().vgpr() + index, operand::kVgprCount - 1u);
  return image.nsa[std::min(index, listed) - 1];
}

uint64_t Instruction::constant_bits(const Operand& source) const {
  const bool wide = bit_width(source.type) >= 64;
  if (source.is_literal()) {
    if (source.type == OperandType::F64) return uint64_t{alu.literal} << 32;
    if (source.type == OperandType::I64) return int64_t{static_cast<int32_t>(alu.literal)};
    return alu.literal;
  }
  if (source.is_inline_integer()) {
    const int64_t value = source.code < operand::kMinusOne ? source.code - operand::kZero
                                                           : operand::kMinusOne - 1 - source.code;
    return wide ? static_cast<uint64_t>(value) : static_cast<uint32_t>(value);
  }
  // 16-bit integer operands get the single-precision pattern, and the upper half of a packed f16 gets zero.
  const InlineFloat& value = kInlineFloats[source.code - operand::kHalf];
  if (source.type == OperandType::F16 || source.type == OperandType::PkF16) return value.f16;
  return wide ? value.f64 : value.f32;
}

}  // namespace shaderd
