#pragma once

#include <array>
#include <cstdint>

#include "common/image_shape.h"

namespace shaderd {

// One of the unified formats, as a T# uses it.
struct ImageFormat {
  enum class Encoding : uint8_t {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    Srgb,
    SharedExponent,
    FiniteFloat,  // three unsigned floats with four bits of exponent and no infinity, and a unorm
    Blocks,       // BC1 to BC7
    Fmask,
  };

  // From the lowest bits up. All zero for blocks.
  std::array<uint8_t, 4> widths{};
  Encoding encoding = Encoding::Unorm;
  // Of a texel, or of a 4x4 block. Zero if the format is invalid.
  uint8_t bits = 0;
  // VkFormats with the same bits, or zero if the shader has to convert: as it is, and with sRGB decoding
  // forced on and off.
  uint8_t vk_format = 0;
  uint8_t vk_srgb_format = 0;
  uint8_t vk_linear_format = 0;

  constexpr unsigned channels() const {
    return (widths[0] != 0) + (widths[1] != 0) + (widths[2] != 0) + (widths[3] != 0);
  }
  constexpr NumberClass number_class() const {
    if (encoding == Encoding::Sint) return NumberClass::Sint;
    return encoding == Encoding::Uint || encoding == Encoding::Fmask ? NumberClass::Uint : NumberClass::Float;
  }
  constexpr bool holds_singles() const { return encoding == Encoding::Float && widths[0] == 32; }
  // Whether an unsigned integer view can show a texel's bits.
  constexpr bool has_raw_view() const { return encoding != Encoding::Blocks && bits != 96; }
  // Whether a storage view can convert what a shader stores. Vulkan does not promise to saturate an integer.
  constexpr bool is_storable() const {
    const bool saturates = number_class() != NumberClass::Float && widths[0] < 32;
    return vk_format != 0 && has_raw_view() && encoding <= Encoding::Float && !saturates;
  }
};

inline constexpr uint32_t kImageFormatCount = 183;
extern const std::array<ImageFormat, kImageFormatCount> kImageFormats;

inline const ImageFormat& image_format(uint32_t number) {
  return kImageFormats[number < kImageFormatCount ? number : 0];
}

}  // namespace shaderd
