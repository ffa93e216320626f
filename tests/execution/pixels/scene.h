#pragma once

#include <algorithm>
#include <bit>
#include <catch2/catch.hpp>
#include <spirv/unified1/spirv.hpp>

#include "execution/drawing.h"

// For pixel shaders in assembly. Expected values come from the geometry of the draw.
namespace shaderd::test {

using Pixel = std::array<double, 4>;

inline constexpr uint32_t kSize = 8;
// Bits of SPI_PS_INPUT_ADDR.
inline constexpr uint32_t kSample = 1 << 0;
inline constexpr uint32_t kCentre = 1 << 1;
inline constexpr uint32_t kCentroid = 1 << 2;
inline constexpr uint32_t kLinear = 1 << 5;
inline constexpr uint32_t kPosition = 3 << 8;
inline constexpr uint32_t kAncillary = 1 << 13;
inline constexpr uint32_t kCoverage = 1 << 14;
inline constexpr uint32_t kHalves = 1 << 19 | 3 << 24;

inline const std::string kMacros = R"(
    .macro interp out, i, j, attribute
      v_interp_p1_f32 \out, \i, \attribute
      v_interp_p2_f32 \out, \j, \attribute
    .endm
    .macro fine_dx out, x
      v_mov_b32_dpp \out, \x quad_perm:[0,0,2,2] row_mask:0xf bank_mask:0xf
      v_sub_f32_dpp \out, \x, \out quad_perm:[1,1,3,3] row_mask:0xf bank_mask:0xf
    .endm
    // From the position in v2 and v3: x and y in v30 and v31, and in v32 the byte offset of a word a pixel.
    .macro locate
      v_cvt_u32_f32 v30, v2
      v_cvt_u32_f32 v31, v3
      v_lshl_add_u32 v32, v31, 3, v30
      v_lshlrev_b32 v32, 2, v32
    .endm
)";

inline const std::string kExportCorner = R"(
    exp pos0 v20, v21, v22, v23 done
    exp param0 v24, v25, v22, v23
)";

// With this viewport, half the covering triangle is enough. Clipping would split it, and lavapipe's clipper
// spoils linear inputs.
inline const std::string kLargeViewport = "viewports { width: 16 height: 16 } ";

// For the large viewport, with w at 1, 2 and 3. Parameter 1 is (10, 20 or 30, its square, 0, 0).
inline const std::string kLeaningTriangle = kNggPrologue + kCoveringTriangle + R"(
    v_cvt_f32_u32 v26, v5
    v_add_f32 v23, 1.0, v26
    v_fma_f32 v20, v24, v23, -v23
    v_fma_f32 v21, v25, v23, -v23
    v_mul_f32 v26, 10.0, v23
    v_mul_f32 v27, v26, v26
    exp param1 v26, v27, v22, v22
)" + kExportCorner;

// The covering triangle, cut down to the pixels whose x and y sum to 6 at most. Its edge crosses quads.
inline const std::string kCorner = kNggPrologue + kCoveringTriangle + R"(
    v_mul_f32 v20, 0.9375, v24
    v_mul_f32 v21, 0.9375, v25
    v_add_f32 v20, -1.0, v20
    v_add_f32 v21, -1.0, v21
)" + kExportCorner;

inline bool in_corner(int x, int y) { return x + y <= 6; }

inline Drawing drawing_of(const std::string& source, uint32_t inputs = kCentre | kPosition,
                          uint32_t targets = 1) {
  Drawing drawing(64, kSize, kSize);
  drawing.pixel.source = kMacros + source;
  PixelState& state = drawing.pixel.shader.pixel;
  state.input_addr = state.input_ena = inputs;
  state.color_format = 0x99999999 >> 4 * (kColorTargets - targets);
  return drawing;
}

template <typename Expected>
void check_pixels(const Outcome& outcome, uint64_t target, Expected expected) {
  const std::vector<float> actual = outcome.floats(target);
  for (uint32_t at = 0; at < actual.size(); ++at) {
    const int x = at / 4 % kSize;
    const int y = at / 4 / kSize;
    const Pixel pixel = expected(x, y);
    CAPTURE(x, y, at % 4);
    REQUIRE(actual[at] == Approx(pixel[at % 4]).epsilon(1e-4).margin(1e-4));
  }
}

template <typename Expected>
Words word_a_pixel(Expected expected) {
  Words words;
  for (uint32_t at = 0; at < kSize * kSize; ++at) words.push_back(expected(at % kSize, at / kSize));
  return words;
}

inline uint32_t bits(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

// With an `operand`, only those that have it second.
inline size_t count_of(const Variant& variant, spv::Op op, std::optional<uint32_t> operand = {}) {
  size_t count = 0;
  for (size_t at = 5; at < variant.spirv.size(); at += variant.spirv[at] >> spv::WordCountShift) {
    if ((variant.spirv[at] & spv::OpCodeMask) == op && (!operand || variant.spirv[at + 2] == *operand))
      ++count;
  }
  return count;
}

inline bool approximates(const Variant& variant, std::string_view name) {
  return std::any_of(variant.approximations.begin(), variant.approximations.end(),
                     [&](const Approximation& listed) { return listed.name == name; });
}

inline void check_ordinary(const Variant& variant) {
  CAPTURE(variant.wave_model_reason);
  CHECK(variant.wave_model == WaveModel::OneLane);
  CHECK(variant.further_modules.empty());
  CHECK_FALSE(variant.required_features.has(Feature::FragmentBarycentric));
  CHECK_FALSE(variant.required_features.has(Feature::FragmentSubgroupOperations));
}

}  // namespace shaderd::test
