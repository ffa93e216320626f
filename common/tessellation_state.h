#pragma once

#include <algorithm>
#include <cstdint>

// Tessellation without Protobuf. The messages of the same names say what each field means.
namespace shaderd {

struct Tessellator {
  enum class Domain : uint8_t { Isolines, Triangles, Quads };
  enum class Partitioning : uint8_t { Integer, PowerOfTwo, FractionalOdd, FractionalEven };
  enum class Topology : uint8_t { Points, Lines, Clockwise, CounterClockwise };

  static constexpr float kMaxLevel = 64;

  Domain domain = Domain::Isolines;
  Partitioning partitioning = Partitioning::Integer;
  Topology topology = Topology::Points;
  float min_level = 0;
  float max_level = kMaxLevel;

  // The floats that a patch has in the factor ring, outer before inner.
  uint32_t factors() const { return 2 * (static_cast<uint32_t>(domain) + 1); }
};

struct HullState {
  static constexpr uint32_t kMaxControlPoints = 32;
  static constexpr uint32_t kMaxGroupThreads = 256;
  static constexpr uint32_t kMaxOffChipBytes = 256 << 10;

  uint32_t input_control_points = 1;
  uint32_t output_control_points = 1;
  uint32_t patches_per_group = 1;
  uint32_t lds_bytes = 0;
  uint32_t off_chip_bytes = 32 << 10;

  uint32_t threads_per_patch() const { return std::max(input_control_points, output_control_points); }
};

struct TessellationLimits {
  uint32_t max_level = 64;
  uint32_t max_patch_size = 32;
  uint32_t max_output_components = 128;
};

struct PatchMemory {
  // Before the first slot. They start with the count of patches so far.
  static constexpr uint32_t kHeaderBytes = 16;
  // Of the header. It is set once a patch has lost its slot to a later one.
  static constexpr uint32_t kOverrunDword = 1;

  uint32_t patches_per_slot = 1;
  uint32_t slot_bytes = 0;
};

}  // namespace shaderd
