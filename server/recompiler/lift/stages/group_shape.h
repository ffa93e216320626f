#pragma once

#include <array>
#include <cstdint>

#include "common/request.h"

namespace shaderd {

// How a topology makes primitives of a run of vertices.
struct PrimitivePattern {
  // Corners that are no fixed distance from their primitive's first vertex.
  static constexpr int8_t kFanCentre = 7;
  static constexpr int8_t kBehind = -2;  // vertex 1 for a strip's first triangle
  static constexpr int8_t kAhead = 6;    // vertex 5 for its last
  static constexpr std::array<int8_t, 6> kInOrder{0, 1, 2, 3, 4, 5};

  // A primitive ends with the run's vertex number `window`, and then with every `step` more.
  uint32_t window = 1;
  uint32_t step = 1;
  // The vertices that the program is given, counted from the window's start, in even and odd primitives.
  uint32_t corners = 1;
  std::array<int8_t, 6> even{};
  std::array<int8_t, 6> odd{};

  // Then it may have more corners than those have room for.
  bool is_in_order() const { return even == kInOrder && odd == kInOrder; }
};

// The part of a draw that one workgroup takes. The hardware's limits bound it, but it may be smaller: the
// geometry engine closes a group whenever it likes, so no program can count on a full one.
struct GroupShape {
  // With primitive restart, a group takes at most this many indices, one for each bit of a mask.
  static constexpr uint32_t kScanWidth = 32;

  // `outputs` bounds the vec4s that a lane puts out.
  GroupShape(const ShaderInfo& shader, uint32_t outputs);

  // The draw's vertices from one group's first to the next one's.
  uint32_t advance() const { return primitives * pattern.step; }
  uint32_t vertices_for(uint32_t count) const {
    return shares_vertices ? (count - 1) * pattern.step + pattern.window : count * pattern.corners;
  }

  PrimitivePattern pattern;
  MeshOutput output;
  bool restarts = false;
  // A pass has to tell each group which draw or patch it belongs to.
  bool is_listed = false;
  // The group's vertices are a run of the draw's. Otherwise each primitive has its own.
  bool shares_vertices = false;
  // The geometry half's runs for one primitive are either all in one group or each in a group of its own.
  uint32_t invocations = 1;
  uint32_t repeats = 1;
  uint32_t primitives = 1;
  uint32_t lanes = 1;
  uint32_t output_vertices = 1;
  uint32_t output_primitives = 1;
};

}  // namespace shaderd
