#pragma once

#include <cstdint>

namespace shaderd {

// What a shader sees in a texel's channels. Numbered as shaderd.v1.NumberClass.
enum class NumberClass : uint8_t { Float = 1, Uint, Sint };

// A T#'s type less 7, and the kind of view that a binding needs. Numbered as shaderd.v1.ImageShape.
enum class ImageShape : uint8_t {
  D1 = 1,
  D2,
  D3,
  CubeArray,
  D1Array,
  D2Array,
  D2Multisampled,
  D2MultisampledArray
};

constexpr bool is_multisampled(ImageShape shape) { return shape >= ImageShape::D2Multisampled; }
constexpr bool is_arrayed(ImageShape shape) {
  return shape >= ImageShape::CubeArray && shape != ImageShape::D2Multisampled;
}
// The axes that shrink from level to level.
constexpr unsigned axes_of(ImageShape shape) {
  return shape == ImageShape::D1 || shape == ImageShape::D1Array ? 1 : shape == ImageShape::D3 ? 3 : 2;
}

}  // namespace shaderd
