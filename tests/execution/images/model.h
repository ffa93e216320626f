#pragma once

#include <functional>

#include "execution/images/kernel.h"

// The reference interpreter's formats and sampler, for a test's textures.
namespace shaderd::test {

using Colour = std::array<double, 4>;
using Position = std::array<double, 3>;
using Offsets = std::array<int, 3>;

// A texel's channels before any selector, with (0, 0, 0, 1) for those that it lacks. Integers are exact.
Colour decode_texel(uint32_t format, const Words& texels, size_t index);
uint32_t texel_bits(uint32_t format);
bool is_integer(uint32_t format);
// The formats that a shader can both load and store.
std::vector<uint32_t> plain_formats();

size_t texel_count(const Texture& texture);
// Fills a texture of 32-bit floats with values from 0 to 1.
Texture with_noise(Texture texture);

struct SamplingModel {
  const Texture& texture;
  Sampler sampler;
  Offsets offsets{};
  std::optional<double> reference;
  bool rounds_weights = false;

  // A layer is the coordinate after the last axis.
  Colour texel(Offsets at) const;
  Colour sample(const Position& position, double lod, double least = 0) const;
  Colour gather(const Position& position, unsigned channel, double lod, double least = 0) const;
};

// Says which of the first `count` values is not as expected, or nothing.
std::string differences(const ImageKernel::Result& actual, const Colour& expected, double tolerance,
                        size_t count = 4);
// The same, but the values may instead be those that `expected` gives once the model rounds every weight to
// eight bits.
std::string filter_differences(const ImageKernel::Result& actual, SamplingModel model,
                               const std::function<Colour(const SamplingModel&)>& expected, double tolerance,
                               size_t count = 4);

}  // namespace shaderd::test
