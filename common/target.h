#pragma once

#include <cstdint>

#include "common/features.h"
#include "common/geometry_state.h"
#include "common/quirks.h"
#include "common/tessellation_state.h"

namespace shaderd {

// The defaults assume only what every desktop GPU with Vulkan 1.3 has. The exceptions are features without
// which some shaders have no translation: mesh shaders, multisampled storage images, post-depth coverage, and
// doubles for a double's reciprocal or root. No other module uses them.
struct Target {
  static constexpr Features common_features() {
    using enum Feature;
    return Features::of({Int64,
                         RobustBufferAccess2,
                         SubgroupOperations,
                         BufferDeviceAddress,
                         DescriptorIndexing,
                         PreserveSpecials32,
                         StorageImageWithoutFormat,
                         ImageGatherExtended,
                         ShaderClock,
                         RobustImageAccess2,
                         ImageCubeArray,
                         StorageImageMultisample,
                         ResourceMinLod,
                         ClipDistance,
                         CullDistance,
                         OutputLayer,
                         OutputViewport,
                         DrawParameters,
                         VertexStores,
                         TessellationShader,
                         TessellationPointSize,
                         Demote,
                         SampleRateShading,
                         DualSourceBlend,
                         FragmentStores,
                         FragmentSubgroupOperations,
                         VertexSubgroupOperations,
                         GeometryShader,
                         MeshShader,
                         MeshSubgroupOperations,
                         PostDepthCoverage,
                         Float64});
  }
  // Vulkan's least for update-after-bind sets.
  static constexpr uint32_t kLeastDescriptors = 500'000;

  Features features = common_features();
  uint32_t subgroup_size = 32;
  uint32_t min_subgroup_size = 8;
  uint32_t max_subgroup_size = 64;
  uint32_t storage_buffer_alignment = 16;
  uint32_t max_shared_bytes = 32 << 10;
  uint32_t max_group_invocations = 1024;
  uint32_t max_group_size_x = 1024;
  uint32_t max_group_size_y = 1024;
  uint32_t max_group_size_z = 64;
  uint32_t max_stage_storage_buffers = kLeastDescriptors;
  uint32_t max_stage_sampled_images = kLeastDescriptors;
  uint32_t max_stage_storage_images = kLeastDescriptors;
  uint32_t max_stage_samplers = kLeastDescriptors;
  uint32_t device_clock_mhz = 0;
  uint32_t max_stage_uniform_buffers = 0;
  uint32_t uniform_buffer_alignment = 256;
  uint32_t max_vertex_attributes = 32;
  MeshLimits mesh;
  TessellationLimits tessellation;
  Quirks absent_quirks;
};

}  // namespace shaderd
