#pragma once

#include "execution/images/kernel.h"

// Texture filtering and formats on the CPU, written from the Vulkan specification and the guest's format
// list.
namespace shaderd::test {

using Colour = std::array<double, 4>;
using Position = std::array<double, 3>;
using Offsets = std::array<int, 3>;

// A texel's channels before any selector, with (0, 0, 0, 1) for those that it lacks. Integers are exact.
Colour decode_texel(uint32_t format, const Words& texels, size_t index);
uint32_t texel_bits(uint32_t format);
bool is_integer(uint32_t format);
// Every format that decode_texel() knows.
std::vector<uint32_t> plain_formats();
double srgb_to_linear(double value);

size_t texel_count(const Texture& texture);
// Fills a texture of 32-bit floats with values from 0 to 1.
Texture with_noise(Texture texture);

struct SamplingModel {
  const Texture& texture;
  Sampler sampler;
  Offsets offsets{};
  std::optional<double> reference;

  // A layer is the coordinate after the last axis.
  Colour texel(uint32_t level, Offsets at) const;
  double clamped_lod(double lod, double least = 0) const;
  Colour sample(const Position& position, double lod, double least = 0) const;
  Colour gather(const Position& position, unsigned channel, double lod, double least = 0) const;

 private:
  unsigned axes() const;
  Offsets size(uint32_t level) const;
  Colour filter(const Position& position, uint32_t level) const;
};

// Says which of the first `count` values is not as expected, or nothing.
std::string differences(const ImageKernel::Result& actual, const Colour& expected, double tolerance,
                        size_t count = 4);

}  // namespace shaderd::test
