#pragma once

#include <cstdint>
#include <optional>

// The vertex stage's part of a request. The messages of the same names say what each field means.
namespace shaderd {

// PA_CL_VS_OUT_CNTL.
struct OutputControl {
  uint32_t bits = 0;

  constexpr bool has_misc_vector() const { return bit(21); }
  constexpr bool has_distance_vector(uint32_t which) const { return bit(22 + which); }
  // Bit n stands for distance n. One that no vector carries is off.
  constexpr uint32_t clip_enables() const { return bits & carried_distances(); }
  constexpr uint32_t cull_enables() const { return bits >> 8 & carried_distances(); }
  constexpr bool has_point_size() const { return has_misc_vector() && bit(16); }
  constexpr bool has_layer() const { return has_misc_vector() && bit(18); }
  constexpr bool has_viewport() const { return has_misc_vector() && bit(19); }
  constexpr bool has_kill_flag() const { return has_misc_vector() && bit(20); }
  // The flag shares channel z of the misc vector with the layer and the viewport.
  constexpr uint32_t route_bits() const {
    return (has_layer() ? 0x7ffU : 0) | (has_viewport() ? 0xf0000U : 0);
  }
  constexpr uint32_t kill_bits() const { return ~route_bits(); }

 private:
  constexpr bool bit(uint32_t number) const { return (bits >> number & 1) != 0; }
  constexpr uint32_t carried_distances() const {
    return (has_distance_vector(0) ? 0x0f : 0) | (has_distance_vector(1) ? 0xf0 : 0);
  }
};

struct VertexFetch {
  uint32_t buffer_table = 0;
  std::optional<uint32_t> attribute_table;
};

// In place of an SGPR's number: the draw's packet has the GPU write none. Zero means unknown.
inline constexpr uint32_t kNoSgpr = 255;
constexpr bool names_sgpr(uint32_t number) { return number != 0 && number != kNoSgpr; }

struct VertexState {
  OutputControl output_control;
  std::optional<VertexFetch> fetch;
  bool rectangles = false;
  bool indirect = false;
  float point_size = 0;
  uint32_t base_vertex_sgpr = 0;
  uint32_t base_instance_sgpr = 0;
  uint32_t draw_index_sgpr = 0;
};

}  // namespace shaderd
