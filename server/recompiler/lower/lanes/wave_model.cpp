#include "recompiler/lower/lanes/wave_model.h"

#include <bit>

#include "recompiler/lower/memory/lower.h"

namespace shaderd {
namespace {

bool has_room_for(const VariantContext& context, std::array<uint32_t, 3> size) {
  const Target& target = context.host.target;
  const uint32_t invocations = size[0] * size[1] * size[2];
  return context.stage == HostStage::Mesh
             ? invocations <= target.mesh.max_invocations
             : invocations <= target.max_group_invocations && size[0] <= target.max_group_size_x;
}

std::string_view reason_for_whole_waves(std::string_view observer, const Resources& resources,
                                        const Lowering& lowering) {
  if (!observer.empty()) return observer;
  // Lanes then load different values from equal addresses, which the analysis took to be uniform.
  if (adds_lane_to_addresses(resources, lowering.specialisation)) return "a V# adds the lane to its index";
  if (lowering.stage != HostStage::Fragment && needs_level_from_quad(resources, lowering.specialisation))
    return "a sample takes its level from its quad";
  if (lowering.host.force_full_wave) return "the request asks for it";
  if (has_workgroups(lowering.stage) && !has_room_for(lowering, lowering.workgroup_size()))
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
  const auto fits = [&](uint32_t width) {
    return has_room_for(context, {context.shader.waves_in_group() * width, 1, 1});
  };
  uint32_t size = std::max(std::min(wave_size, target.max_subgroup_size), target.min_subgroup_size);
  const bool can_require =
      context.has(Feature::SubgroupSizeControl) && (!mesh || context.has(Feature::MeshSubgroupSizeControl));
  if (can_require && fits(size)) {
    context.use(Feature::SubgroupSizeControl);
    if (mesh) context.use(Feature::MeshSubgroupSizeControl);
  } else {
    size = target.subgroup_size;
    context.packs_waves = size < target.max_subgroup_size || !fits(size);
  }
  if (!std::has_single_bit(size))
    refuse(ErrorCode::InvalidRequest, "the target's subgroup size {} is not a power of two", size);
  context.wave_width = std::min({size, wave_size, context.packs_waves ? 32 : wave_size});
  while (context.wave_width > 1 && !fits(context.wave_width)) context.wave_width /= 2;
  context.variant.wave_model = WaveModel::FullWave;
  context.variant.subgroup_size = size;
  context.lanes_per_invocation = wave_size / context.wave_width;
}

// Only a quad is sure to be launched whole, so it is the most that can carry the other lanes. Core Vulkan
// also lets helpers drop out of all but quad operations.
uint32_t pixel_width(const VariantContext& context, const StageFacts& stage) {
  if (stage.whole_wave_mode || !context.has(Feature::MaximalReconvergence)) return 4;
  const Target& target = context.host.target;
  const uint32_t widest = std::max({target.subgroup_size, target.max_subgroup_size, 32U});
  const bool is_one_wave = widest <= context.shader.wave_size;
  // Only the host's own fold passes over the invocations that are missing.
  if (stage.folds_launched_lanes && !(is_one_wave && context.has(Feature::SubgroupArithmetic))) return 4;
  return is_one_wave ? widest : 32;
}

// Core Vulkan lets invocations stay apart after a branch.
uint32_t vertex_width(const VariantContext& context, bool whole_wave_mode) {
  const bool reconverges =
      context.has(Feature::MaximalReconvergence) || context.has(Feature::SubgroupUniformControlFlow);
  return !whole_wave_mode && reconverges && context.stage == HostStage::Vertex &&
                 context.has(Feature::VertexSubgroupOperations)
             ? 32
             : 1;
}

void choose_partial_wave(VariantContext& context, const StageFacts& stage) {
  const uint32_t wave_size = context.shader.wave_size;
  const uint32_t width = context.wave_width = context.stage == HostStage::Fragment
                                                  ? pixel_width(context, stage)
                                                  : vertex_width(context, stage.whole_wave_mode);
  context.variant.wave_model = WaveModel::Partial;
  context.folds_launched_lanes = stage.folds_launched_lanes;
  context.lanes_per_invocation = stage.whole_wave_mode ? wave_size / width : 1;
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
  if (lowering.stage != HostStage::TessellationControl) return choose_partial_wave(lowering, stage);
  lowering.variant.wave_model = WaveModel::Patch;
  lowering.lanes_per_invocation = stage.patch_lanes / lowering.output_vertices;
}

// Part of a subgroup may not end by itself, but wait for the rest at a merge while those wait at the barrier.
void allow_early_exits(BarrierFlow flow, VariantContext& context) {
  const bool ends_whole_subgroups = context.variant.wave_model == WaveModel::FullWave &&
                                    !context.packs_waves &&
                                    context.wave_width == context.variant.subgroup_size;
  if (flow == BarrierFlow::Converged || flow == BarrierFlow::Divergent || !ends_whole_subgroups ||
      context.stage != HostStage::Compute || !context.use(Feature::BarrierAfterExit))
    return;
  context.has_early_exits = true;
  context.stores_after_exit = flow == BarrierFlow::ExitsAfterStores;
}

}  // namespace shaderd
