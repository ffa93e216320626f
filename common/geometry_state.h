#pragma once

#include <cstdint>
#include <string>
#include <vector>

// geometry.proto without Protobuf. That file says what each field means, and numbers the enums.
namespace shaderd {

enum class MeshOutput : uint8_t { Unspecified, Points, Lines, Triangles };

struct GeometryState {
  enum class Launch : uint8_t { Vertex, Passthrough, Geometry, Fast };

  enum class Topology : uint8_t {
    PointList = 1,
    LineList,
    LineStrip,
    TriangleList,
    TriangleFan,
    TriangleStrip,
    LineListWithAdjacency = 10,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
  };

  // The most vertices, primitives or lanes that the hardware gives a group.
  static constexpr uint32_t kMaxGroupSize = 256;

  Launch launch = Launch::Vertex;
  Topology topology = Topology::TriangleList;
  MeshOutput output = MeshOutput::Unspecified;
  bool primitive_restart = false;
  bool last_vertex_provokes = false;
  uint32_t vertices_per_group = 64;
  uint32_t primitives_per_group = 64;
  uint32_t invocations = 1;
  uint32_t amplification = 1;
  uint32_t max_output_vertices = 0;
  uint32_t max_output_primitives = 0;
  uint32_t item_size = 1;
  uint32_t lds_bytes = 0;
  bool ignores_primitive_id = false;
  bool force_mesh_shader = false;
};

struct MeshLimits {
  uint32_t max_invocations = 128;
  uint32_t max_shared_bytes = 28 << 10;
  uint32_t max_output_vertices = 256;
  uint32_t max_output_primitives = 256;
  uint32_t max_output_components = 128;
  uint32_t max_output_bytes = 32 << 10;
  uint32_t vertex_granularity = 32;
  uint32_t primitive_granularity = 32;
};

struct DrawPass {
  uint32_t module_index = 0;
  uint32_t dispatch_offset = 0;
};

struct MeshLaunch {
  // Group (x, y) is number x + y * kGroupsInRow of the draw.
  static constexpr uint32_t kGroupsInRow = 1 << 15;

  uint32_t first_vertices = 1;
  uint32_t further_vertices = 1;
  uint32_t repeats = 1;
  MeshOutput output = MeshOutput::Unspecified;
  std::string reason;
  std::vector<DrawPass> passes;
  uint32_t group_bytes = 0;
};

}  // namespace shaderd
