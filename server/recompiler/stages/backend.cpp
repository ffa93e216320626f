#include "recompiler/stages/backend.h"

namespace shaderd {

std::unique_ptr<Backend> make_backend(const AnalysedShader& shader, VariantContext& context) {
  context.stage = shader.stage.host_stage;
  if (shader.barriers_diverge)
    context.approximate("divergent_barrier",
                        "some waves may skip a barrier that others wait at, which Vulkan leaves undefined");
  switch (context.stage) {
  case HostStage::Compute: return make_compute_backend();
  case HostStage::TessellationControl: return make_hull_backend(shader, context);
  case HostStage::Mesh: return make_mesh_backend(shader, context);
  case HostStage::Fragment: return make_pixel_backend(shader, context);
  default: return make_vertex_backend(shader, context);
  }
}

std::array<uint32_t, 3> declare_workgroup(spirv::Module& module, const VariantContext& context) {
  std::array<uint32_t, 3> size = context.shader.compute.group_size;
  if (context.variant.wave_model == WaveModel::FullWave) {
    size = {context.shader.waves_in_group() * context.variant.subgroup_size, 1, 1};
    module.capability(spv::CapabilityGroupNonUniform);
  }
  module.execution_mode(spv::ExecutionModeLocalSize, {size[0], size[1], size[2]});
  return size;
}

}  // namespace shaderd
