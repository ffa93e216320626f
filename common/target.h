#pragma once

#include <cstdint>

#include "common/features.h"
#include "common/geometry_state.h"
#include "common/quirks.h"
#include "common/tessellation_state.h"

namespace shaderd {

// The defaults describe a current desktop GPU.
struct Target {
  Features features =
      Features::between(Feature::Float16, Feature::PostDepthCoverage).without(Feature::LockstepSubgroups) |
      Features::between(Feature::MeshShader, Feature::MeshSubgroupSizeControl);
  uint32_t subgroup_size = 32;
  uint32_t min_subgroup_size = 32;
  uint32_t max_subgroup_size = 32;
  uint32_t storage_buffer_alignment = 16;
  uint32_t max_shared_bytes = 64 << 10;
  uint32_t max_group_invocations = 1024;
  uint32_t max_vertex_attributes = 32;
  MeshLimits mesh;
  TessellationLimits tessellation;
  Quirks absent_quirks;
};

}  // namespace shaderd
