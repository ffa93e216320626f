#include "interpreter/formats.h"

#include <cctype>
#include <cmath>
#include <numeric>
#include <string>

#include "interpreter/block_compression.h"

namespace shaderd::interpreter {
namespace {

using enum Format::Numbers;

// Unified formats that differ only in their numbers, which count up from `numbers`.
struct FormatRun {
  uint32_t first, count;
  std::array<uint8_t, 4> widths;
  Format::Numbers numbers;
};

constexpr uint32_t kLastBufferFormat = 77;
constexpr uint32_t kFirstBlockFormat = 169;
constexpr uint32_t kLastBlockFormat = 182;
constexpr FormatRun kFormatRuns[] = {
    {1, 6, {8}, Unorm},
    {7, 7, {16}, Unorm},
    {14, 6, {8, 8}, Unorm},
    {20, 3, {32}, Uint},
    {23, 7, {16, 16}, Unorm},
    {30, 7, {11, 11, 10}, Unorm},
    {37, 7, {10, 11, 11}, Unorm},
    {44, 6, {2, 10, 10, 10}, Unorm},
    {50, 6, {10, 10, 10, 2}, Unorm},
    {56, 6, {8, 8, 8, 8}, Unorm},
    {62, 3, {32, 32}, Uint},
    {65, 7, {16, 16, 16, 16}, Unorm},
    {72, 3, {32, 32, 32}, Uint},
    {75, 3, {32, 32, 32, 32}, Uint},
    {128, 1, {8}, Srgb},
    {129, 1, {8, 8}, Srgb},
    {130, 1, {8, 8, 8, 8}, Srgb},
    {131, 1, {10, 10, 10, 2}, FiniteFloat},
    {132, 1, {9, 9, 9, 5}, SharedExponent},
    {133, 1, {5, 6, 5}, Unorm},
    {134, 1, {5, 5, 5, 1}, Unorm},
    {135, 1, {1, 5, 5, 5}, Unorm},
    {136, 1, {4, 4, 4, 4}, Unorm},
    {137, 1, {4, 4}, Unorm},
    {140, 1, {32}, Float},
    {141, 1, {24, 8}, Unorm},
    {142, 1, {24, 8}, Uint},
    {143, 1, {8, 24}, Unorm},
    {144, 1, {8, 24}, Uint},
    {145, 1, {32, 8, 24}, Uint},
    {146, 1, {32, 32}, Float},
};

// A 32-bit float that is only moved keeps all its bits, so a NaN's travel below a double's quiet bit.
constexpr unsigned kPayloadShift = 28;

Real from_single(uint32_t bits) {
  if (!std::isnan(std::bit_cast<float>(bits))) return std::bit_cast<float>(bits);
  return std::bit_cast<double>(uint64_t{bits >> 31} << 63 | uint64_t{0xfff} << 51 |
                               uint64_t{bits & 0x7fffff} << kPayloadShift);
}

uint32_t to_single(Real value) {
  const auto payload = uint32_t(field(std::bit_cast<uint64_t>(double(value)), kPayloadShift, 23));
  const auto bits = uint32_t(kF32.encode(value));
  return std::isnan(value) && payload != 0 ? uint32_t(with_field(bits, 0, 23, payload)) : bits;
}

// The 10 and 11-bit floats have no sign.
FloatFormat float_format(unsigned width) {
  return width < 16 ? FloatFormat{5, width - 5} : FloatFormat::of_width(width);
}

// What sRGB of one or two channels decodes to.
constexpr FloatFormat kEightDigits{8, 7};

Real srgb_to_linear(Real value) {
  return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4L);
}
Real linear_to_srgb(Real value) {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4L) - 0.055;
}

Real decode_channel(const Format& format, Int bits, unsigned width) {
  if (format.numbers == Float)
    return width == 32 ? from_single(uint32_t(bits)) : float_format(width).decode(uint64_t(bits));
  if (format.numbers == FiniteFloat) {
    const auto exponent = int(bits >> 6);
    return width == 2 ? Real(bits) / 3
                      : std::ldexp(Real(bits % 64 + (exponent != 0) * 64), std::max(exponent, 1) - 13);
  }
  const auto value = Real(int64_t(format.is_signed() ? signed_field(bits, 0, width) : bits));
  return format.is_normalised() ? std::max<Real>(value / int64_t(ones(width - format.is_signed())), -1)
                                : value;
}

Int encode_channel(const Format& format, Real value, unsigned width) {
  if (format.numbers == Float)
    return width == 32 ? to_single(value) : float_format(width).encode(width < 16 && value <= 0 ? 0 : value);
  if (std::isnan(value)) return 0;
  const bool is_signed = format.is_signed();
  const auto top = Real(ones(width - is_signed));
  if (format.numbers == FiniteFloat && width != 2) {
    value = std::clamp<Real>(value, 0, 508);
    const int exponent = value < 0x1p-6 ? 1 : std::ilogb(value) + 7;
    return Int(std::rint(std::ldexp(value, 13 - exponent))) + 64 * (exponent - 1);
  }
  if (!format.is_normalised() && format.numbers != FiniteFloat)
    return Int(std::clamp<Real>(value, is_signed ? -top - 1 : 0, top));
  const Real scaled = std::clamp<Real>(value, is_signed ? -1 : 0, 1) * top;
  return Int(is_signed && width == 2 ? std::round(scaled) : std::rint(scaled));
}

// As Vulkan's "RGB to Shared Exponent Conversion".
Int encode_shared_exponent(Colour colour) {
  for (Real& value : colour) value = value > 0 ? std::min<Real>(value, 65408) : 0;
  const Real largest = std::max({colour[0], colour[1], colour[2]});
  int exponent = largest > 0x1p-16 ? std::ilogb(largest) + 16 : 0;
  const auto mantissa = [&](Real value) { return Int(std::floor(std::ldexp(value, 24 - exponent) + 0.5)); };
  if (mantissa(largest) == 512) ++exponent;
  return mantissa(colour[0]) | mantissa(colour[1]) << 9 | mantissa(colour[2]) << 18 | Int{exponent} << 27;
}

}  // namespace

Format Format::of_image(uint32_t number) {
  for (const FormatRun& run : kFormatRuns) {
    if (number - run.first < run.count)
      return {run.widths, static_cast<Numbers>(static_cast<uint32_t>(run.numbers) + number - run.first)};
  }
  if (number < kFirstBlockFormat || number > kLastBlockFormat) return {};
  // They come in pairs. BC6's second is signed, which Snorm stands for.
  const auto n = uint8_t((number - kFirstBlockFormat) / 2 + 1);
  const Numbers second = n >= 4 && n <= 6 ? Snorm : Srgb;
  return {{8, 8, 8, 8}, (number - kFirstBlockFormat) % 2 == 0 ? Unorm : second, n};
}

Format Format::of_buffer(uint32_t number) {
  return number <= kLastBufferFormat ? of_image(number) : Format{};
}

std::optional<Format> Format::named(std::string_view name) {
  constexpr std::pair<std::string_view, Numbers> kSuffixes[] = {{"_UNORM", Unorm}, {"_SNORM", Snorm},
                                                                {"_UINT", Uint},   {"_SINT", Sint},
                                                                {"FLOAT", Float},  {"_SRGB", Srgb}};
  std::string text(name), order;
  for (char& letter : text) letter = char(std::toupper(static_cast<unsigned char>(letter)));
  Format format;
  for (char* at = text.data(); std::isalpha(static_cast<unsigned char>(*at)) != 0 && order.size() < 4;) {
    order += *at;
    format.widths[order.size() - 1] = uint8_t(std::clamp(std::strtol(at + 1, &at, 10), 1L, 32L));
  }
  // A packed format's name starts with its highest bits.
  if (text.find("_PACK") != std::string::npos) {
    std::reverse(format.widths.begin(), format.widths.begin() + order.size());
    std::ranges::reverse(order);
  }
  format.blue_first = order.starts_with("BGR");
  const bool known =
      std::string_view("RGBA").starts_with(order) || format.blue_first || order == "D" || order == "S";
  for (const auto& [suffix, numbers] : kSuffixes) {
    format.numbers = numbers;
    const auto same = [&](const FormatRun& run) {
      return run.widths == format.widths &&
             static_cast<uint32_t>(format.numbers) - static_cast<uint32_t>(run.numbers) < run.count;
    };
    if (known && text.find(suffix) != std::string::npos && std::ranges::any_of(kFormatRuns, same))
      return format;
  }
  return std::nullopt;
}

unsigned Format::bytes() const {
  if (block_compression != 0) return block_compression == 1 || block_compression == 4 ? 8 : 16;
  return std::accumulate(widths.begin(), widths.end(), 0U) / 8;
}

Colour Format::decode(Int bits, unsigned texel) const {
  Colour colour{0, 0, 0, 1};
  if (block_compression != 0) {
    colour = decode_block(block_compression, is_signed(), bits, texel);
  } else {
    for (unsigned i = 0; i < 4 && widths[i] != 0; bits >>= widths[i++])
      colour[i] = decode_channel(*this, field(bits, 0, widths[i]), widths[i]);
  }
  for (unsigned i = 0; i < 3; ++i) {
    if (numbers == Srgb) colour[i] = srgb_to_linear(colour[i]);
    if (numbers == Srgb && channels() < 3) colour[i] = kEightDigits.round(colour[i], Rounding::NearestEven);
    if (numbers == SharedExponent) colour[i] = std::ldexp(colour[i], int(colour[3]) - 24);
  }
  if (numbers == SharedExponent) colour[3] = 1;
  if (blue_first) std::swap(colour[0], colour[2]);
  return colour;
}

Int Format::encode(const Colour& colour) const {
  if (numbers == SharedExponent) return encode_shared_exponent(colour);
  Int bits = 0;
  for (unsigned i = 0, at = 0; i < channels(); at += widths[i++]) {
    const Real value = colour[blue_first && i < 3 ? 2 - i : i];
    bits = with_field(
        bits, at, widths[i],
        encode_channel(*this, numbers == Srgb && i < 3 ? linear_to_srgb(value) : value, widths[i]));
  }
  return bits;
}

uint32_t Format::to_register(Real value, unsigned width) const {
  if (is_integer()) return uint32_t(field(saturate(int64_t(value), width, is_signed()), 0, width));
  if (width == 32) return to_single(value);
  return kF16.encode(value, numbers == Float ? Rounding::TowardZero : Rounding::NearestEven);
}

Real Format::from_register(Int bits, unsigned width) const {
  if (is_integer()) return Real(is_signed() ? signed_field(bits, 0, width) : field(bits, 0, width));
  return width == 32 ? from_single(uint32_t(bits)) : kF16.decode(uint64_t(field(bits, 0, 16)));
}

Real Format::conversion_error(Real value, unsigned width) const {
  const FloatFormat floats = FloatFormat::of_width(width);
  if (is_integer() || !std::isfinite(value)) return 0;
  // Hosts interpolate blocks and decode sRGB in as few as eight bits.
  if (block_compression != 0 && block_compression != 6) return 3 / 255.0;
  if (numbers == Srgb) return value == std::rint(value) ? 0 : 1 / 512.0;
  return floats.round(value, Rounding::NearestEven) == value ? 0 : floats.ulp(value);
}

Real Format::rounding_error(Real value, unsigned channel) const {
  const unsigned width = widths[channel];
  if (is_integer() || width == 0 || !std::isfinite(value)) return 0;
  // Vulkan allows either of the two nearest values.
  if (numbers != Float) return (numbers == Srgb ? 1 : 0.49) / Real(ones(width - is_signed()));
  const FloatFormat floats = float_format(width);
  if (std::abs(value) > floats.largest()) return std::abs(value) - floats.largest();
  return floats.round(value, Rounding::NearestEven) == value ? 0 : floats.ulp(value) / 2;
}

Colour select_for_load(const Colour& channels, uint32_t selectors) {
  Colour components;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned selector = selectors >> 3 * i & 7;
    components[i] = selector >= 4 ? channels[selector - 4] : selector == 1;
  }
  return components;
}

// A store does not invert the selectors. These rules are fitted to measurements of RDNA2.
Colour select_for_store(const Colour& components, uint32_t selectors, unsigned channels) {
  constexpr unsigned kX = 4, kY = 5;
  const auto selector = [&](unsigned i) { return selectors >> 3 * i & 7; };
  const auto [x, y, z, w] = components;
  if (channels == 1) return {selector(0) == kX ? x : w};
  if (channels == 2) {
    const Real other = selector(1) >= kX && selector(2) < kX ? y : w;
    return selector(0) == kX || selector(1) < kX ? Colour{x, other} : Colour{other, x};
  }
  if (selector(1) == kY) return select_for_load(components, selectors);
  const Colour mirrored = select_for_load({w, z, y, x}, selectors);
  return {mirrored[3], mirrored[2], mirrored[1], mirrored[0]};
}

}  // namespace shaderd::interpreter
