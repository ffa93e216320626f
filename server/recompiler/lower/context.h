#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "common/request.h"
#include "common/variant.h"
#include "recompiler/ir/builder.h"
#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/port.h"

namespace shaderd {

// The variant being made: what it may assume, and where it records what it relies on.
struct VariantContext {
  const ShaderInfo& shader;
  const HostInfo& host;
  Variant& variant;
  // More than one where a host subgroup is narrower than the wave that it runs.
  uint32_t lanes_per_invocation = 1;
  // The invocations that run a wave, and whether several full waves may share a subgroup.
  uint32_t wave_width = 0;
  bool packs_waves = false;
  bool folds_launched_lanes = false;  // as in StageFacts
  // Waves may end while others go on to a barrier, and may store on their way.
  bool has_early_exits = false;
  bool stores_after_exit = false;
  // The module being made, and the sizes of its arrayed ports.
  HostStage stage = HostStage::Compute;
  bool is_companion = false;
  uint32_t input_vertices = 3;
  uint32_t output_vertices = 0;
  uint32_t output_primitives = 0;
  // The inputs of a control module that a vertex module has to pass on.
  Vector<ir::Port> relayed_inputs;

  // How the host rounds to halves, if the module may use them.
  std::optional<fp::Rounding> half_rounding;

  // Which descriptors may show what was stored through another.
  Overlaps overlaps;

  // The bytes of LDS that the host has room for, and the words that the group shares besides.
  uint32_t shared_bytes = 0;
  uint32_t group_words = 0;
  // Two vectors after LDS: zeros for the loads from outside it, and a sink for such stores.
  static constexpr uint32_t kMarginDwords = 8;
  bool has_room_for_margin = false;
  bool uses_shared_margin = false;
  uint32_t shared_margin() const { return (ir::array_dwords(shared_bytes) + 3) & ~3U; }
  // LDS is reached in units of several sizes, through blocks that alias.
  bool has_shared_views = false;
  uint32_t slot_bytes = 0;  // what each lane of a pixel shader keeps in LDS for itself

  // Each invocation of a pixel shader has its own copy of LDS.
  bool is_private(ir::HostSpace space) const {
    return space == ir::HostSpace::Private ||
           (space == ir::HostSpace::Shared && stage == HostStage::Fragment);
  }
  uint32_t private_dwords() const {
    return ir::array_dwords(shader.scratch_bytes) + (slot_bytes + 7) / 8 * 2;
  }

  // Of a compute or mesh shader on the host. It is a row wherever it is not the guest's.
  std::array<uint32_t, 3> workgroup_size() const {
    if (variant.wave_model == WaveModel::FullWave)
      return {shader.waves_in_group() * (packs_waves ? wave_width : variant.subgroup_size), 1, 1};
    const auto [x, y, z] = shader.compute.group_size;
    const Target& target = host.target;
    const bool fits =
        x <= target.max_group_size_x && y <= target.max_group_size_y && z <= target.max_group_size_z;
    return fits ? shader.compute.group_size : std::array{x * y * z, 1U, 1U};
  }

  // For a module that is generated to go with the last.
  void begin_companion(HostStage next) {
    stage = next;
    is_companion = true;
    lanes_per_invocation = 1;
    uses_shared_margin = has_shared_views = has_early_exits = false;
  }

  bool writes_memory() const { return std::ranges::any_of(variant.bindings, &Binding::written); }
  bool has(Feature feature) const { return host.target.features.has(feature); }

  // Whether the module has to work round it. Only a subgroup of 16 pays for exact ties.
  bool has(Quirk quirk) const {
    return !host.target.absent_quirks.has(quirk) &&
           (quirk != Quirk::TiesAwayFromZero || host.target.subgroup_size == 16);
  }

  // Whether the target has the feature, which the variant then requires.
  bool use(Feature feature) const {
    if (has(feature)) variant.required_features.add(feature);
    return has(feature);
  }

  bool use_shared_views() {
    return has_shared_views = has_workgroups(stage) && use(Feature::SharedMemoryLayout);
  }

  // Whether an Fma rounds once.
  bool fuses() const { return has(Feature::FmaInstruction) || use(Feature::FusedMultiplyAdd); }

  void require(Feature feature, std::string_view vulkan_name, std::string_view purpose) const {
    if (!use(feature))
      refuse(ErrorCode::UnsupportedTarget, "the target lacks {}, needed for {}", vulkan_name, purpose);
  }

  void approximate(std::string_view name, std::string_view detail) const {
    auto& listed = variant.approximations;
    if (std::ranges::count(listed, name, &Approximation::name) == 0)
      listed.push_back({std::string(name), std::string(detail)});
  }
};

class VariantHost final : public ir::HostAbilities {
 public:
  explicit VariantHost(const VariantContext& context) : context_(context) {}

  bool fuses() const override { return context_.fuses(); }
  bool checks_ranges() const override { return context_.use(Feature::RobustBufferAccess2); }
  bool has_halves() const override { return context_.half_rounding.has_value(); }
  bool rounds_to_nearest_half() const override { return context_.half_rounding == fp::kNearestEven; }
  bool has(Quirk quirk) const override { return context_.has(quirk); }

 private:
  const VariantContext& context_;
};

// What replaces an abstract operation when a variant is made. The instruction that a lowering is given
// already has its operands in the builder's function. What it emits is not lowered again.
struct Lowering : VariantContext {
  ir::Builder& b;
  std::span<const uint32_t> specialisation;
};

}  // namespace shaderd
