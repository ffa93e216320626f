#include "execution/images/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace shaderd::test {
namespace {

struct Layout {
  std::vector<int> widths;
  // Unorm, snorm, uscaled, sscaled, uint, sint, float, sRGB or shared exponent.
  char kind;
};

const std::map<uint32_t, Layout>& layouts() {
  static const auto kLayouts = [] {
    std::map<uint32_t, Layout> all;
    const auto add = [&](uint32_t first, const std::vector<int>& widths, std::string_view kinds) {
      for (const char kind : kinds) all[first++] = {widths, kind};
    };
    add(1, {8}, "nNcCuU");
    add(7, {16}, "nNcCuUf");
    add(14, {8, 8}, "nNcCuU");
    add(20, {32}, "uUf");
    add(23, {16, 16}, "nNcCuUf");
    add(30, {11, 11, 10}, "nNcCuUf");
    add(37, {10, 11, 11}, "nNcCuUf");
    add(44, {2, 10, 10, 10}, "nNcCuU");
    add(50, {10, 10, 10, 2}, "nNcCuU");
    add(56, {8, 8, 8, 8}, "nNcCuU");
    add(62, {32, 32}, "uUf");
    add(65, {16, 16, 16, 16}, "nNcCuUf");
    add(75, {32, 32, 32, 32}, "uUf");
    add(128, {8}, "g");
    add(129, {8, 8}, "g");
    add(130, {8, 8, 8, 8}, "g");
    add(132, {9, 9, 9, 5}, "e");
    add(133, {5, 6, 5}, "n");
    add(134, {5, 5, 5, 1}, "n");
    add(135, {1, 5, 5, 5}, "n");
    add(136, {4, 4, 4, 4}, "n");
    add(141, {24, 8}, "nu");
    add(143, {8, 24}, "nu");
    return all;
  }();
  return kLayouts;
}

double small_float(uint32_t field, int width) {
  const int fraction_bits = width == 16 ? 10 : width - 5;
  const uint32_t fraction = field & ((1U << fraction_bits) - 1);
  const int exponent = static_cast<int>(field >> fraction_bits & 31);
  const double sign = field >> 15 != 0 ? -1 : 1;
  if (exponent == 31) return fraction != 0 ? NAN : sign * INFINITY;
  return sign * std::ldexp(exponent == 0 ? 2 * fraction : fraction + (1U << fraction_bits),
                           exponent - 15 - fraction_bits);
}

int wrap(int at, int size, Sampler::Wrap mode) {
  const auto modulo = [&](int period) { return (at % period + period) % period; };
  switch (mode) {
  case Sampler::kRepeat: return modulo(size);
  case Sampler::kMirror: return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
  case Sampler::kClamp: return std::clamp(at, 0, size - 1);
  default: return at >= 0 && at < size ? at : -1;
  }
}

bool passes(Sampler::Comparison comparison, double reference, double value) {
  const std::array answers{false, reference<value, reference == value, reference <= value, reference> value,
                           reference != value, reference >= value, true};
  return answers[comparison];
}

}  // namespace

uint32_t texel_bits(uint32_t format) {
  uint32_t sum = 0;
  for (const int width : layouts().at(format).widths) sum += width;
  return sum;
}

bool is_integer(uint32_t format) { return std::tolower(layouts().at(format).kind) == 'u'; }

std::vector<uint32_t> plain_formats() {
  std::vector<uint32_t> numbers;
  for (const auto& entry : layouts()) numbers.push_back(entry.first);
  return numbers;
}

double srgb_to_linear(double value) {
  return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}

Colour decode_texel(uint32_t format, const Words& texels, size_t index) {
  const auto& [widths, kind] = layouts().at(format);
  Colour colour{0, 0, 0, 1};
  size_t bit = index * texel_bits(format);
  for (size_t channel = 0; channel < widths.size(); bit += widths[channel++]) {
    const int width = widths[channel];
    const double range = std::ldexp(1, width);
    const auto field = static_cast<uint32_t>(texels.at(bit / 32) >> bit % 32 & ((uint64_t{1} << width) - 1));
    const double integer = std::isupper(kind) && field >= range / 2 ? field - range : field;
    double& value = colour[channel];
    switch (kind) {
    case 'n': value = integer / (range - 1); break;
    case 'N': value = std::max(integer / (range / 2 - 1), -1.0); break;
    case 'g': value = channel == 3 ? integer / 255 : srgb_to_linear(integer / 255); break;
    case 'f': value = width == 32 ? number(field) : small_float(field, width); break;
    default: value = integer;
    }
  }
  if (kind != 'e') return colour;
  const double scale = std::exp2(colour[3] - 24);
  return {colour[0] * scale, colour[1] * scale, colour[2] * scale, 1};
}

size_t texel_count(const Texture& t) {
  size_t count = 0;
  for (uint32_t level = 0; level < t.levels; ++level) {
    const auto shrunk = [&](uint32_t size) { return std::max(size >> level, 1U); };
    count += size_t{shrunk(t.width)} * shrunk(t.height) * (t.type == k3d ? shrunk(t.depth) : t.depth);
  }
  return count;
}

Texture with_noise(Texture texture) {
  texture.texels = random_words((texel_count(texture) * texel_bits(texture.format) + 31) / 32,
                                texture.format + texture.type);
  if (layouts().at(texture.format).kind == 'f' && layouts().at(texture.format).widths[0] == 32) {
    for (uint32_t& word : texture.texels) word = bits((word % 1024) / 1024.0);
  }
  return texture;
}

unsigned SamplingModel::axes() const {
  return texture.type == k1d || texture.type == k1dArray ? 1 : texture.type == k3d ? 3 : 2;
}

Offsets SamplingModel::size(uint32_t level) const {
  const auto shrunk = [&](uint32_t size) {
    return static_cast<int>(std::max(size >> (level + texture.first_level), 1U));
  };
  const auto layers = static_cast<int>(texture.depth);
  if (axes() == 1) return {shrunk(texture.width), layers, 1};
  return {shrunk(texture.width), shrunk(texture.height), axes() == 3 ? shrunk(texture.depth) : layers};
}

Colour SamplingModel::texel(uint32_t level, Offsets at) const {
  const Offsets extent = size(level);
  bool border = false;
  for (unsigned axis = 0; axis < 3; ++axis) {
    at[axis] = axis < axes() ? wrap(at[axis] + offsets[axis], extent[axis], sampler.wrap)
                             : std::clamp<int>(at[axis] + (axis == axes() ? texture.first_layer : 0), 0,
                                               extent[axis] - 1);
    border |= at[axis] < 0;
  }
  Texture earlier = texture;
  earlier.levels = level + texture.first_level;
  const double shade = sampler.border == 2;
  const Colour stored =
      border ? Colour{shade, shade, shade, static_cast<double>(sampler.border != 0)}
             : decode_texel(texture.format, texture.texels,
                            texel_count(earlier) + (at[2] * extent[1] + at[1]) * extent[0] + at[0]);
  Colour colour;
  for (size_t i = 0; i < 4; ++i) {
    const size_t selector = std::string_view("xyzw01").find(texture.swizzle[i]);
    colour[i] = selector < 4 ? stored[selector] : selector == 5;
  }
  if (reference) colour.fill(passes(sampler.comparison, *reference, colour[0]));
  return colour;
}

Colour SamplingModel::filter(const Position& position, uint32_t level) const {
  Colour sum{};
  for (unsigned corner = 0; corner < 1U << axes(); ++corner) {
    Offsets at{};
    double weight = 1;
    for (unsigned axis = 0; axis < axes(); ++axis) {
      const bool linear = axis == 2 && sampler.depth_filter != 0 ? sampler.depth_filter == 2 : sampler.linear;
      const double texels = position[axis] * size(level)[axis] - (linear ? 0.5 : 0);
      const double fraction = linear ? texels - std::floor(texels) : 0;
      const int far = static_cast<int>(corner >> axis & 1);
      at[axis] = static_cast<int>(std::floor(texels)) + far;
      weight *= far != 0 ? fraction : 1 - fraction;
    }
    if (axes() < 3) at[axes()] = static_cast<int>(std::lround(position[axes()]));
    const Colour colour = texel(level, at);
    for (size_t i = 0; i < 4; ++i) sum[i] += weight * colour[i];
  }
  return sum;
}

double SamplingModel::clamped_lod(double lod, double least) const {
  lod = std::min(std::max({lod + sampler.bias, least, sampler.min_lod}), sampler.max_lod);
  lod = sampler.mip_filter == 0 ? 0 : std::min<double>(lod, texture.levels - texture.first_level - 1);
  return sampler.mip_filter == 2 ? lod : std::round(lod);
}

Colour SamplingModel::sample(const Position& position, double lod, double least) const {
  const double level = clamped_lod(lod, least);
  Colour near = filter(position, static_cast<uint32_t>(level));
  const Colour far = filter(position, static_cast<uint32_t>(std::ceil(level)));
  for (size_t i = 0; i < 4; ++i) near[i] = std::lerp(near[i], far[i], level - std::floor(level));
  return near;
}

Colour SamplingModel::gather(const Position& position, unsigned channel, double lod, double least) const {
  const auto level = static_cast<uint32_t>(std::round(clamped_lod(lod, least)));
  const auto x = static_cast<int>(std::floor(position[0] * size(level)[0] - 0.5));
  const auto y = static_cast<int>(std::floor(position[1] * size(level)[1] - 0.5));
  const auto at = [&](int i, int j) {
    return texel(level, {x + i, y + j, static_cast<int>(position[2])})[channel];
  };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

std::string differences(const ImageKernel::Result& actual, const Colour& expected, double tolerance,
                        size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const double got = number(actual[i]);
    const bool both_nan = std::isnan(got) && std::isnan(expected[i]);
    if (got == expected[i] || both_nan ||
        std::abs(got - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])))
      continue;
    text += fmt::format("value {} is {}, not {}. ", i, got, expected[i]);
  }
  return text;
}

}  // namespace shaderd::test
