#include "vulkan/texel_format.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

namespace shaderd::vulkan {
namespace {

#define FORMAT(name, ...) \
  TexelFormat { #name, VK_FORMAT_##name, __VA_ARGS__ }
#define FOUR(channels, unified)                                               \
  FORMAT(channels##_UNORM, unified), FORMAT(channels##_SNORM, (unified) + 1), \
      FORMAT(channels##_UINT, (unified) + 4), FORMAT(channels##_SINT, (unified) + 5)
#define FIVE(channels, unified) FOUR(channels, unified), FORMAT(channels##_SFLOAT, (unified) + 6)
#define THREE(channels, unified)                                            \
  FORMAT(channels##_UINT, unified), FORMAT(channels##_SINT, (unified) + 1), \
      FORMAT(channels##_SFLOAT, (unified) + 2)

constexpr std::array kFormats{
    FOUR(R8, 1),
    FOUR(R8G8, 14),
    FOUR(R8G8B8A8, 56),
    FIVE(R16, 7),
    FIVE(R16G16, 23),
    FIVE(R16G16B16A16, 65),
    THREE(R32, 20),
    THREE(R32G32, 62),
    THREE(R32G32B32A32, 75),
    FORMAT(R8G8B8A8_SRGB, 130),
    FORMAT(B8G8R8A8_UNORM, 56, true),
    FORMAT(B8G8R8A8_SRGB, 130, true),
    FORMAT(A2B10G10R10_UNORM_PACK32, 50),
    FORMAT(A2B10G10R10_UINT_PACK32, 54),
    FORMAT(A2R10G10B10_UNORM_PACK32, 50, true),
    FORMAT(B10G11R11_UFLOAT_PACK32, 36),
    FORMAT(R5G6B5_UNORM_PACK16, 133, true),
    FORMAT(A1R5G5B5_UNORM_PACK16, 134, true),
    FORMAT(D16_UNORM, 7),
    FORMAT(D32_SFLOAT, 22),
    FORMAT(S8_UINT, 5),
};

#undef THREE
#undef FIVE
#undef FOUR
#undef FORMAT

// Widths of 10 and 11 have no sign bit.
double float_value(uint64_t bits, int width) {
  const int exponent_bits = width == 32 ? 8 : 5;
  const int fraction_bits = width - exponent_bits - (width >= 16);
  const int largest = (1 << exponent_bits) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & largest;
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  double value = std::ldexp(fraction + (exponent != 0), std::max(exponent, 1) - largest / 2);
  if (exponent == largest) value = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits >> (exponent_bits + fraction_bits)) != 0 ? -value : value;
}

double channel_value(uint64_t bits, int width, ImageFormat::Encoding encoding) {
  using enum ImageFormat::Encoding;
  const double range = std::ldexp(1, width);
  const auto value = static_cast<double>(bits);
  const double signed_value = value >= range / 2 ? value - range : value;
  switch (encoding) {
  case Float: return float_value(bits, width);
  case Uint: return value;
  case Sint: return signed_value;
  case Snorm: return std::max(signed_value / (range / 2 - 1), -1.0);
  default: return value / (range - 1);
  }
}

}  // namespace

std::array<double, 4> TexelFormat::decode(std::string_view texel) const {
  const ImageFormat& layout = image_format(unified);
  std::array<double, 4> channels{};
  for (unsigned channel = 0, first_bit = 0; channel < layout.channels(); ++channel) {
    const int width = layout.widths[channel];
    uint64_t bits = 0;
    texel.copy(reinterpret_cast<char*>(&bits), sizeof bits, first_bit / 8);
    channels[channel] =
        channel_value(bits >> first_bit % 8 & ((uint64_t{1} << width) - 1), width, layout.encoding);
    first_bit += width;
  }
  if (reversed) std::swap(channels[0], channels[2]);
  return channels;
}

const TexelFormat* find_format(const std::string& name) {
  for (const TexelFormat& format : kFormats) {
    if (std::ranges::equal(format.name, name, {}, {}, [](unsigned char c) { return std::toupper(c); }))
      return &format;
  }
  return nullptr;
}

}  // namespace shaderd::vulkan
