#include "recompiler/stages/backend.h"

#include "recompiler/ir/group.h"

namespace shaderd {
namespace {

constexpr uint32_t kRoundBytes = 16 << 10;

// LDS that does not fit beside the group's words goes on in the workspace.
void share_out_memory(const AnalysedShader& shader, VariantContext& context) {
  const Target& target = context.host.target;
  if (context.stage == HostStage::Fragment) {
    (shader.pixel_lds.is_replicated ? context.shared_bytes : context.slot_bytes) = shader.pixel_lds.bytes;
    return;
  }
  const uint32_t limit =
      context.stage == HostStage::Mesh ? target.mesh.max_shared_bytes : target.max_shared_bytes;
  context.shared_bytes = shader.info.compute.lds_bytes;
  context.group_words = shader.stage.group_words;
  const auto fits = [&] {
    return 4 * (ir::array_dwords(context.shared_bytes) + context.group_words) <= limit;
  };
  if (shader.barriers_diverge() || shader.stage.waves_take_turns || !fits())
    context.group_words = std::max<uint32_t>(context.group_words, ir::kStageWords);
  if (!fits())
    context.shared_bytes = (std::max(limit, 4 * context.group_words) - 4 * context.group_words) & ~7U;
  // From a round size on, a few more bytes could cost a GPU one of the groups that it runs at once.
  context.has_room_for_margin =
      has_workgroups(context.stage) && context.shared_bytes < kRoundBytes &&
      4 * (context.shared_margin() + VariantContext::kMarginDwords + context.group_words) <= limit;
}

std::unique_ptr<Backend> choose_backend(const AnalysedShader& shader, VariantContext& context) {
  if (shader.stage.group) return make_group_backend(shader, context);
  switch (context.stage) {
  case HostStage::Compute: return make_compute_backend();
  case HostStage::TessellationControl: return make_hull_backend(shader, context);
  case HostStage::Fragment: return make_pixel_backend(shader, context);
  default: return make_vertex_backend(shader, context);
  }
}

}  // namespace

std::unique_ptr<Backend> make_backend(const AnalysedShader& shader, VariantContext& context) {
  context.stage = shader.stage.host_stage;
  std::unique_ptr<Backend> backend = choose_backend(shader, context);
  share_out_memory(shader, context);
  context.variant.host_stage = context.stage;
  return backend;
}

void declare_workgroup(spirv::Module& module, const VariantContext& context) {
  const auto [x, y, z] = context.workgroup_size();
  const bool is_mesh = context.stage == HostStage::Mesh;
  const Target& target = context.host.target;
  if (const uint32_t most = is_mesh ? target.mesh.max_invocations : target.max_group_invocations;
      x * y * z > most) {
    refuse(ErrorCode::UnsupportedTarget, "a group needs {} invocations, and max{}WorkGroupInvocations is {}",
           x * y * z, is_mesh ? "Mesh" : "Compute", most);
  }
  if (context.variant.wave_model == WaveModel::FullWave) module.capability(spv::CapabilityGroupNonUniform);
  module.execution_mode(spv::ExecutionModeLocalSize, {x, y, z});
}

}  // namespace shaderd
