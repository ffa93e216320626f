#pragma once

#include <array>
#include <cstdint>

#include "common/image_shape.h"

// The pixel stage's part of a request and of a variant. The messages of the same names say what each field
// means.
namespace shaderd {

inline constexpr uint32_t kPixelAttributes = 32;
inline constexpr uint32_t kColorTargets = 8;

// SPI_PS_INPUT_CNTL_n.
struct InputControl {
  static constexpr uint32_t kParameter = 31;
  static constexpr uint32_t kUseDefault = 1 << 5;
  static constexpr uint32_t kFlat = 1 << 10;

  uint32_t bits = 0;

  constexpr uint32_t parameter() const { return bits & kParameter; }
  constexpr bool is_custom() const { return (bits & (kUseDefault | kFlat)) == (kUseDefault | kFlat); }
  constexpr bool is_flat() const { return (bits & (kUseDefault | kFlat)) == kFlat; }
  constexpr bool takes_default() const { return (bits & (kUseDefault | kFlat)) == kUseDefault; }
  constexpr uint32_t default_value() const { return bits >> 8 & 3; }
  constexpr bool is_point_coordinate() const { return (bits >> 17 & 1) != 0; }
  constexpr bool has_halves() const { return (bits >> 19 & 1) != 0; }
  constexpr bool upper_half_takes_default() const { return (bits >> 20 & 1) != 0; }
  constexpr uint32_t upper_default_value() const { return bits >> 21 & 3; }
  constexpr bool upper_half_is_point_coordinate() const { return (bits >> 23 & 1) != 0; }
};

// DB_SHADER_CONTROL.
struct ShaderControl {
  enum class DepthBound : uint8_t { Any, Less, Greater };

  // Every export counts, and the tests are late.
  uint32_t bits = 0x143;

  constexpr bool exports_depth() const { return (bits & 1) != 0; }
  constexpr bool exports_stencil() const { return (bits >> 1 & 1) != 0; }
  constexpr bool exports_stencil_operand() const { return (bits >> 2 & 1) != 0; }
  constexpr bool prefers_early_tests() const { return (bits >> 4 & 1) != 0; }
  constexpr bool kills() const { return (bits >> 6 & 1) != 0; }
  constexpr bool exports_sample_mask() const { return (bits >> 8 & 1) != 0; }
  constexpr bool runs_when_hidden() const { return (bits >> 9 & 1) != 0; }
  constexpr bool forces_early_tests() const { return (bits >> 12 & 1) != 0; }
  constexpr DepthBound depth_bound() const { return static_cast<DepthBound>(bits >> 13 & 3); }
  constexpr bool is_ordered() const { return (bits >> 16 & 1) != 0; }
  constexpr bool covers_after_tests() const { return (bits >> 23 & 1) != 0; }
};

// Numbered as in SPI_SHADER_COL_FORMAT.
enum class ExportFormat : uint8_t {
  None,
  R32,
  RG32,
  RA32,
  Float16,
  Unorm16,
  Snorm16,
  Uint16,
  Sint16,
  RGBA32
};

struct ColorTarget {
  // Zero follows the export format.
  NumberClass number_class{};
  std::array<uint8_t, 4> channels{0, 1, 2, 3};
  // How far its location lies beyond its export's number.
  uint8_t skipped_locations = 0;
};

struct PixelState {
  enum class Primitive : uint8_t { Triangles, Lines, Points };

  uint32_t input_addr = 0;
  uint32_t input_ena = 0;
  uint32_t input_count = 0;
  std::array<InputControl, kPixelAttributes> inputs{};
  uint32_t color_format = 0;
  bool front_face_all_bits = false;
  ShaderControl shader_control;
  std::array<ColorTarget, kColorTargets> targets{};
  bool dual_source = false;
  Primitive primitive = Primitive::Triangles;
  bool per_sample = false;
  bool position_at_sample = false;
  uint32_t vertex_clip_distances = 0;
  uint32_t vertex_cull_distances = 0;

  constexpr InputControl input(uint32_t attribute) const {
    return attribute < input_count ? inputs[attribute] : InputControl{attribute};
  }
  constexpr ExportFormat format_of(uint32_t target) const {
    return static_cast<ExportFormat>(color_format >> 4 * target & 15);
  }
  constexpr uint32_t location_of(uint32_t target) const { return target + targets[target].skipped_locations; }
};

struct PixelEffects {
  uint32_t color_mask = 0;
  bool dual_source = false;
  bool kills = false;
  bool writes_depth = false;
  bool writes_stencil = false;
  bool writes_sample_mask = false;
  bool early_tests = false;
  bool per_sample = false;
  bool operator==(const PixelEffects&) const = default;
};

}  // namespace shaderd
