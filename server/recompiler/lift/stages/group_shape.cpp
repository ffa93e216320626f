#include "recompiler/lift/stages/group_shape.h"

#include <algorithm>

#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using Launch = GeometryState::Launch;
using Topology = GeometryState::Topology;

// A small patch fills no more of a group than this.
constexpr uint32_t kLanesForPatch = 64;
// With a lane for each output, one wave would leave such a geometry half only a few lanes to work in.
constexpr uint32_t kLargeAmplification = 8;

PrimitivePattern list_of(uint32_t corners) {
  return {corners, corners, corners, PrimitivePattern::kInOrder, PrimitivePattern::kInOrder};
}

// The orders are Vulkan's, which keep both the winding and the provoking vertex.
PrimitivePattern pattern_of(Topology topology, bool last_provokes) {
  using Corners = std::array<int8_t, 6>;
  constexpr Corners kInOrder = PrimitivePattern::kInOrder;
  constexpr int8_t kCentre = PrimitivePattern::kFanCentre;
  constexpr int8_t kBehind = PrimitivePattern::kBehind;
  constexpr int8_t kAhead = PrimitivePattern::kAhead;
  switch (topology) {
  case Topology::PointList: return list_of(1);
  case Topology::LineList: return list_of(2);
  case Topology::LineStrip: return {2, 1, 2, kInOrder, kInOrder};
  case Topology::TriangleList: return list_of(3);
  case Topology::TriangleStrip:
    return {3, 1, 3, kInOrder, last_provokes ? Corners{1, 0, 2} : Corners{0, 2, 1}};
  case Topology::TriangleFan: {
    const Corners corners = last_provokes ? Corners{kCentre, 1, 2} : Corners{1, 2, kCentre};
    return {3, 1, 3, corners, corners};
  }
  case Topology::LineListWithAdjacency: return list_of(4);
  case Topology::LineStripWithAdjacency: return {4, 1, 4, kInOrder, kInOrder};
  case Topology::TriangleListWithAdjacency: return list_of(6);
  case Topology::TriangleStripWithAdjacency:
    return {6, 2, 6, Corners{0, kBehind, 2, kAhead, 4, 3},
            last_provokes ? Corners{2, kBehind, 0, 3, 4, kAhead} : Corners{0, 3, 4, kAhead, 2, kBehind}};
  }
  refuse(ErrorCode::InvalidRequest, "topology {} is unknown", static_cast<int>(topology));
}

PrimitivePattern pattern_of(const ShaderInfo& shader) {
  if (shader.stage == Stage::Hull) return list_of(shader.hull.input_control_points);
  if (shader.stage == Stage::Domain)
    return list_of(std::min(static_cast<uint32_t>(shader.tessellator.topology) + 1, 3U));
  return pattern_of(shader.geometry->topology, shader.geometry->last_vertex_provokes);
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

GroupShape::GroupShape(const ShaderInfo& shader, uint32_t outputs)
    : pattern(pattern_of(shader)), output(shader.geometry->output) {
  const GeometryState& state = *shader.geometry;
  const bool fast = shader.stage == Stage::Vertex && state.launch == Launch::Fast;
  restarts = state.primitive_restart && !fast && shader.stage != Stage::Domain;
  is_listed = restarts || shader.vertex.indirect || shader.stage != Stage::Vertex;
  const uint32_t most_primitives = restarts ? kScanWidth / pattern.step : GeometryState::kMaxGroupSize;
  if (shader.stage == Stage::Hull) {
    output = MeshOutput::Unspecified;
    shares_vertices = !restarts;
    primitives = std::min(shader.hull.patches_per_group, most_primitives);
    lanes = primitives * shader.hull.threads_per_patch();
    return;
  }

  const PrimitivePattern drawn = without_adjacency(pattern);
  if (output == MeshOutput::Unspecified) output = static_cast<MeshOutput>(drawn.corners);
  if (shader.vertex.rectangles && output != MeshOutput::Triangles)
    refuse(ErrorCode::InvalidRequest, "vertex.rectangles is set, but the program puts out points or lines");
  if (state.launch == Launch::Vertex || state.launch == Launch::Passthrough) pattern = drawn;
  const bool is_a_run =
      pattern.corners == pattern.window &&
      (shader.stage == Stage::Domain ||
       (state.topology != Topology::TriangleFan && state.topology != Topology::TriangleStripWithAdjacency));
  // A fast launch only counts its vertices.
  shares_vertices = fast || (!restarts && is_a_run);
  if (vertices_for(1) > state.vertices_per_group) {
    refuse(ErrorCode::InvalidRequest, "geometry.vertices_per_group is {}, but one primitive has {}",
           state.vertices_per_group, vertices_for(1));
  }

  const bool fits_in_group = state.invocations * state.amplification <= GeometryState::kMaxGroupSize;
  (fits_in_group ? invocations : repeats) = state.invocations;
  const auto lanes_for = [&](uint32_t count) {
    return std::max(vertices_for(count), count * invocations * state.amplification);
  };
  // A program that is launched fast works out its own vertices, so it does count on the group's size. A mesh
  // shader does best with one wave, which needs no barrier, and a pass with more.
  const bool amplifies = state.launch == Launch::Geometry && state.amplification >= kLargeAmplification;
  const uint32_t best_lanes = shader.stage == Stage::Domain ? kLanesForPatch
                              : is_listed || amplifies      ? GeometryState::kMaxGroupSize
                                                            : shader.wave_size;
  const uint32_t most_lanes =
      fast ? GeometryState::kMaxGroupSize : std::min(portable_lanes(outputs), best_lanes);
  const uint32_t most = fits_in_group ? std::min(state.primitives_per_group, most_primitives) : 1;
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
