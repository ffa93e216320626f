#include "recompiler/lift/stages/group_shape.h"

#include <algorithm>

#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using Launch = GeometryState::Launch;
using Topology = GeometryState::Topology;

// The orders are Vulkan's, which keep both the winding and the provoking vertex.
PrimitivePattern pattern_of(Topology topology, bool last_provokes) {
  using Corners = std::array<int8_t, 6>;
  constexpr Corners kInOrder{0, 1, 2, 3, 4, 5};
  constexpr int8_t kCentre = PrimitivePattern::kFanCentre;
  constexpr int8_t kBehind = PrimitivePattern::kBehind;
  constexpr int8_t kAhead = PrimitivePattern::kAhead;
  switch (topology) {
  case Topology::PointList: return {1, 1, 1, kInOrder, kInOrder};
  case Topology::LineList: return {2, 2, 2, kInOrder, kInOrder};
  case Topology::LineStrip: return {2, 1, 2, kInOrder, kInOrder};
  case Topology::TriangleList: return {3, 3, 3, kInOrder, kInOrder};
  case Topology::TriangleStrip:
    return {3, 1, 3, kInOrder, last_provokes ? Corners{1, 0, 2} : Corners{0, 2, 1}};
  case Topology::TriangleFan: {
    const Corners corners = last_provokes ? Corners{kCentre, 1, 2} : Corners{1, 2, kCentre};
    return {3, 1, 3, corners, corners};
  }
  case Topology::LineListWithAdjacency: return {4, 4, 4, kInOrder, kInOrder};
  case Topology::LineStripWithAdjacency: return {4, 1, 4, kInOrder, kInOrder};
  case Topology::TriangleListWithAdjacency: return {6, 6, 6, kInOrder, kInOrder};
  case Topology::TriangleStripWithAdjacency:
    return {6, 2, 6, Corners{0, kBehind, 2, kAhead, 4, 3},
            last_provokes ? Corners{2, kBehind, 0, 3, 4, kAhead} : Corners{0, 3, 4, kAhead, 2, kBehind}};
  }
  refuse(ErrorCode::InvalidRequest, "topology {} is unknown", static_cast<int>(topology));
}

// Only a geometry half sees the adjacent vertices.
PrimitivePattern without_adjacency(PrimitivePattern pattern) {
  if (pattern.corners <= 3) return pattern;
  const bool lines = pattern.corners == 4;
  pattern.corners /= 2;
  for (uint32_t corner = 0; corner < pattern.corners; ++corner) {
    const uint32_t from = lines ? corner + 1 : 2 * corner;
    pattern.even[corner] = pattern.even[from];
    pattern.odd[corner] = pattern.odd[from];
  }
  return pattern;
}

// As many lanes as every host has invocations and output memory for, in whole waves of 32.
uint32_t portable_lanes(uint32_t outputs) {
  constexpr MeshLimits kLeast;
  return std::clamp(kLeast.max_output_bytes / (16 * outputs) / 32 * 32, 32U, kLeast.max_invocations);
}

}  // namespace

GroupShape::GroupShape(const GeometryState& state, uint32_t outputs)
    : pattern(pattern_of(state.topology, state.last_vertex_provokes)),
      output(state.output),
      restarts(state.primitive_restart && state.launch != Launch::Fast) {
  const bool fast = state.launch == Launch::Fast;
  const PrimitivePattern drawn = without_adjacency(pattern);
  if (output == MeshOutput::Unspecified) output = static_cast<MeshOutput>(drawn.corners);
  if (state.launch == Launch::Vertex || state.launch == Launch::Passthrough) pattern = drawn;
  shares_vertices = !restarts && pattern.corners == pattern.window &&
                    state.topology != Topology::TriangleFan &&
                    state.topology != Topology::TriangleStripWithAdjacency;
  if (fast && !shares_vertices)
    refuse(ErrorCode::Unsupported, "fast launch takes neither a fan nor a triangle strip with adjacency");
  if (vertices_for(1) > state.vertices_per_group) {
    refuse(ErrorCode::InvalidRequest, "geometry.vertices_per_group is {}, but one primitive has {}",
           state.vertices_per_group, vertices_for(1));
  }

  const bool fits_in_group = state.invocations * state.amplification <= GeometryState::kMaxGroupSize;
  (fits_in_group ? invocations : repeats) = state.invocations;
  const auto lanes_for = [&](uint32_t count) {
    return std::max(vertices_for(count), count * invocations * state.amplification);
  };
  // A program that is launched fast works out its own vertices, so it does count on the group's size.
  const uint32_t most_lanes = fast ? GeometryState::kMaxGroupSize : portable_lanes(outputs);
  uint32_t most = fits_in_group ? state.primitives_per_group : 1;
  if (restarts) most = std::min(most, kScanWidth / pattern.step);
  while (primitives < most && vertices_for(primitives + 1) <= state.vertices_per_group &&
         lanes_for(primitives + 1) <= most_lanes)
    ++primitives;

  lanes = lanes_for(primitives);
  // A fast launch has a lane for each output, whatever the amplification says.
  if (fast) lanes = std::max({lanes, state.max_output_vertices, state.max_output_primitives});
  const auto bounded = [&](uint32_t given) { return given == 0 ? lanes : std::min(given, lanes); };
  output_vertices = bounded(state.max_output_vertices);
  output_primitives = bounded(state.max_output_primitives);
  if (const uint32_t last_offset = (vertices_for(primitives) - 1) * state.item_size; last_offset > 0xffff) {
    refuse(ErrorCode::InvalidRequest, "with geometry.item_size {}, a vertex's offset does not fit in 16 bits",
           state.item_size);
  }
}

}  // namespace shaderd
