#include "glsl/folding.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

namespace shaderd::glsl {
namespace {

using Constants = std::vector<Constant>;

// One component of each argument.
struct Lane {
  double operator[](size_t argument) const {
    const std::vector<double>& values = arguments[argument].values;
    return values[std::min(component, values.size() - 1)];
  }
  uint32_t bits(size_t argument) const {
    return static_cast<uint32_t>(static_cast<int64_t>((*this)[argument]));
  }
  bool is_signed() const { return arguments[0].scalar == Constant::Scalar::Int; }
  int whole(size_t argument) const { return static_cast<int>(bits(argument)); }

  const Constants& arguments;
  size_t component;
};

uint32_t low_bits(uint32_t count) { return count < 32 ? (1U << count) - 1 : ~0U; }

double extract_bits(Lane x) {
  const uint32_t mask = low_bits(x.bits(2));
  const uint32_t field = x.bits(0) >> (x.bits(1) & 31) & mask;
  return x.is_signed() && field > mask / 2 ? field | ~mask : field;
}

double insert_bits(Lane x) {
  const uint32_t mask = low_bits(x.bits(3)) << (x.bits(2) & 31);
  return (x.bits(0) & ~mask) | (x.bits(1) << (x.bits(2) & 31) & mask);
}

double reverse_bits(Lane x) {
  uint32_t reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x.bits(0) >> bit & 1) << (31 - bit);
  return reversed;
}

// Of the matrix with some columns and rows left out, each as a bit.
double minor_of(const Constant& matrix, unsigned columns, unsigned rows) {
  const int column = std::countr_one(columns);
  if (column == matrix.columns) return 1;
  double sum = 0;
  for (int row = 0, sign = 1; row < matrix.rows; ++row) {
    if ((rows >> row & 1) != 0) continue;
    sum += sign * matrix.values[column * matrix.rows + row] *
           minor_of(matrix, columns | 1U << column, rows | 1U << row);
    sign = -sign;
  }
  return sum;
}

double invert(Lane x) {
  const Constant& matrix = x.arguments[0];
  const size_t column = x.component / matrix.rows;
  const size_t row = x.component % matrix.rows;
  return ((column + row) % 2 != 0 ? -1 : 1) * minor_of(matrix, 1U << row, 1U << column) /
         minor_of(matrix, 0, 0);
}

double transpose(Lane x) {
  const Constant& matrix = x.arguments[0];
  return matrix.values[x.component % matrix.columns * matrix.rows + x.component / matrix.columns];
}

// The formats of the packing functions' fields.
template <int kBits, bool kSigned>
struct Normalised {
  static constexpr int kWidth = kBits;
  static constexpr int kOne = (1 << (kBits - kSigned)) - 1;

  static uint32_t encode(double value) {
    return std::lrint(std::clamp(value, kSigned ? -1.0 : 0.0, 1.0) * kOne);
  }
  static double decode(uint32_t field) {
    return std::max((static_cast<double>(field) - (field > kOne ? 1 << kBits : 0)) / kOne, -1.0);
  }
};

struct Half {
  static constexpr int kWidth = 16;
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = 0x7c00;

  static uint32_t encode(double value) {
    if (std::isnan(value)) return kInfinity | 0x200;
    const double size = std::min(std::abs(value), 0x1p16);
    const int exponent = std::max(std::ilogb(size), -14);
    return (std::signbit(value) ? kSign : 0) |
           (((exponent + 14) << 10) + std::lrint(std::ldexp(size, 10 - exponent)));
  }
  static double decode(uint32_t field) {
    const int size = static_cast<int>(field & ~kSign);
    if (size > int{kInfinity}) return NAN;
    const int steps = std::max((size >> 10) - 1, 0);
    return (field < kSign ? 1 : -1) *
           (size == kInfinity ? HUGE_VAL : std::ldexp(size - (steps << 10), steps - 24));
  }
};

template <typename Format>
double pack(Lane x) {
  uint32_t word = 0;
  for (int field = 0; field < 32 / Format::kWidth; ++field)
    word |= (Format::encode(x.arguments[0].values[field]) & low_bits(Format::kWidth))
            << field * Format::kWidth;
  return word;
}

template <typename Format>
double unpack(Lane x) {
  return Format::decode(x.bits(0) >> x.component * Format::kWidth & low_bits(Format::kWidth));
}

double bits_of_float(Lane x) { return std::bit_cast<uint32_t>(static_cast<float>(x[0])); }
double float_of_bits(Lane x) { return std::bit_cast<float>(x.bits(0)); }

// Each gives one component of its result.
using Folder = double (*)(Lane);

const std::map<std::string_view, Folder>& folders() {
  static const std::map<std::string_view, Folder> kFolders{
      {"sinh", [](Lane x) { return std::sinh(x[0]); }},
      {"cosh", [](Lane x) { return std::cosh(x[0]); }},
      {"tanh", [](Lane x) { return std::tanh(x[0]); }},
      {"asinh", [](Lane x) { return std::asinh(x[0]); }},
      {"acosh", [](Lane x) { return std::acosh(x[0]); }},
      {"atanh", [](Lane x) { return std::atanh(x[0]); }},
      {"fma", [](Lane x) { return x[0] * x[1] + x[2]; }},
      {"ldexp", [](Lane x) { return std::ldexp(x[0], x.whole(1)); }},
      {"matrixCompMult", [](Lane x) { return x[0] * x[1]; }},
      {"determinant", [](Lane x) { return minor_of(x.arguments[0], 0, 0); }},
      {"inverse", invert},
      {"transpose", transpose},
      {"floatBitsToInt", bits_of_float},
      {"floatBitsToUint", bits_of_float},
      {"intBitsToFloat", float_of_bits},
      {"uintBitsToFloat", float_of_bits},
      {"bitCount", [](Lane x) -> double { return std::popcount(x.bits(0)); }},
      {"findLSB", [](Lane x) -> double { return x.bits(0) != 0 ? std::countr_zero(x.bits(0)) : -1; }},
      {"findMSB", [](Lane x) -> double { return 31 - std::countl_zero(x[0] < 0 ? ~x.bits(0) : x.bits(0)); }},
      {"bitfieldExtract", extract_bits},
      {"bitfieldInsert", insert_bits},
      {"bitfieldReverse", reverse_bits},
      {"packDouble2x32",
       [](Lane x) {
         return std::bit_cast<double>(uint64_t{Lane{x.arguments, 1}.bits(0)} << 32 | x.bits(0));
       }},
      {"unpackDouble2x32",
       [](Lane x) -> double {
         return static_cast<uint32_t>(std::bit_cast<uint64_t>(x[0]) >> 32 * x.component);
       }},
      {"packHalf2x16", pack<Half>},
      {"packSnorm2x16", pack<Normalised<16, true>>},
      {"packSnorm4x8", pack<Normalised<8, true>>},
      {"packUnorm2x16", pack<Normalised<16, false>>},
      {"packUnorm4x8", pack<Normalised<8, false>>},
      {"unpackHalf2x16", unpack<Half>},
      {"unpackSnorm2x16", unpack<Normalised<16, true>>},
      {"unpackSnorm4x8", unpack<Normalised<8, true>>},
      {"unpackUnorm2x16", unpack<Normalised<16, false>>},
      {"unpackUnorm4x8", unpack<Normalised<8, false>>}};
  return kFolders;
}

std::string scalar_literal(Constant::Scalar scalar, double value) {
  if (scalar == Constant::Scalar::Int || scalar == Constant::Scalar::Uint)
    return fmt::format("{:#x}{}", static_cast<uint32_t>(static_cast<int64_t>(value)),
                       scalar == Constant::Scalar::Uint ? "u" : "");
  if (std::isfinite(value))
    return fmt::format("{:.17e}{}", value, scalar == Constant::Scalar::Double ? "lf" : "");
  return std::isnan(value) ? "0.0 / 0.0" : value > 0 ? "1.0 / 0.0" : "-1.0 / 0.0";
}

}  // namespace

bool needs_folding(std::string_view function) { return folders().contains(function); }

void fold(std::string_view function, const Constants& arguments, Constant& result) {
  result.values.resize(static_cast<size_t>(result.columns) * result.rows);
  for (size_t n = 0; n < result.values.size(); ++n) result.values[n] = folders().at(function)({arguments, n});
}

std::string literal_of(const Constant& constant) {
  constexpr std::array kScalars{"float", "double", "int", "uint"};
  const auto scalar = static_cast<size_t>(constant.scalar);
  const std::string_view prefix(kScalars.at(scalar), constant.scalar == Constant::Scalar::Float ? 0 : 1);
  std::string text = constant.rows == 1      ? kScalars.at(scalar)
                     : constant.columns == 1 ? fmt::format("{}vec{}", prefix, constant.rows)
                     : constant.columns == constant.rows
                         ? fmt::format("{}mat{}", prefix, constant.rows)
                         : fmt::format("{}mat{}x{}", prefix, constant.columns, constant.rows);
  for (size_t n = 0; n < constant.values.size(); ++n)
    text += (n == 0 ? "(" : ", ") + scalar_literal(constant.scalar, constant.values[n]);
  return text + ')';
}

}  // namespace shaderd::glsl
