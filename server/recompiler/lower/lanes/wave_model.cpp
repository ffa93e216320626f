#include "recompiler/lower/lanes/wave_model.h"

#include <bit>

#include "recompiler/lower/lanes/host_wave.h"
#include "recompiler/lower/memory/lower.h"

namespace shaderd {
namespace {

std::string_view reason_for_whole_waves(std::string_view observer, const Resources& resources,
                                        const Lowering& lowering) {
  if (!observer.empty()) return observer;
  // Lanes then load different values from equal addresses, which the analysis took to be uniform.
  if (adds_lane_to_addresses(resources, lowering.specialisation)) return "a V# adds the lane to its index";
  if (lowering.host.force_full_wave) return "the request asks for it";
  if (lowering.stage == HostStage::Mesh &&
      lowering.shader.compute.threads() > lowering.host.target.mesh.max_invocations)
    return "the group has more lanes than the target has invocations";
  return {};
}

void choose_subgroup(VariantContext& context) {
  const Target& target = context.host.target;
  const uint32_t wave_size = context.shader.wave_size;
  context.require(Feature::SubgroupOperations, "subgroup vote, ballot and shuffle",
                  fmt::format("the full-wave model ({})", context.variant.wave_model_reason));
  const bool mesh = context.stage == HostStage::Mesh;
  if (mesh) {
    context.require(Feature::MeshSubgroupOperations, "subgroup operations in mesh shaders",
                    fmt::format("the full-wave model ({})", context.variant.wave_model_reason));
  }
  uint32_t size = target.subgroup_size;
  if ((!mesh || context.use(Feature::MeshSubgroupSizeControl)) && context.use(Feature::SubgroupSizeControl))
    size = std::max(std::min(wave_size, target.max_subgroup_size), target.min_subgroup_size);
  if (!std::has_single_bit(size))
    refuse(ErrorCode::InvalidRequest, "the target's subgroup size {} is not a power of two", size);
  context.variant.wave_model = WaveModel::FullWave;
  context.variant.subgroup_size = size;
  context.lanes_per_invocation = std::max(wave_size / size, 1U);
}

void choose_partial_wave(VariantContext& context, bool whole_wave_mode) {
  const uint32_t wave_size = context.shader.wave_size;
  const uint32_t width = partial_width(context, whole_wave_mode);
  context.variant.wave_model = WaveModel::Partial;
  context.lanes_per_invocation = whole_wave_mode ? wave_size / width : 1;
  if (context.stage == HostStage::Fragment) {
    context.require(Feature::FragmentSubgroupOperations, "subgroup operations in fragment shaders",
                    fmt::format("the partial wave model ({})", context.variant.wave_model_reason));
  } else if (width != 1) {
    context.use(Feature::VertexSubgroupOperations);
  }
  const uint32_t filled = std::min(width, context.host.target.min_subgroup_size);
  if (filled < wave_size)
    context.approximate("partial_wave",
                        fmt::format("a wave of {} lanes may have no more than {} live", wave_size, filled));
}

}  // namespace

void choose_wave_model(std::string_view observer, const StageFacts& stage, const Resources& resources,
                       Lowering& lowering) {
  lowering.variant.wave_model_reason = reason_for_whole_waves(observer, resources, lowering);
  if (lowering.variant.wave_model_reason.empty()) return;
  if (has_workgroups(lowering.stage)) return choose_subgroup(lowering);
  if (lowering.stage != HostStage::TessellationControl)
    return choose_partial_wave(lowering, stage.whole_wave_mode);
  lowering.variant.wave_model = WaveModel::Patch;
  lowering.lanes_per_invocation = stage.patch_lanes / lowering.output_vertices;
}

}  // namespace shaderd
