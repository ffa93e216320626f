#include "recompiler/stages/compute.h"

#include "recompiler/spirv/module.h"
#include "recompiler/waves/divergent_barriers.h"

namespace shaderd {
namespace {

using ir::Value;

Value local_id(ir::Builder& b, const ComputeState& state, uint32_t axis) {
  return state.group_size[axis] == 1 ? ir::kZero : b.local_id({axis});
}

// The wave's index goes in both of the places where guest code looks for it.
Value group_size_word(ir::Builder& b, uint32_t waves) {
  const Value index = waves == 1 ? ir::kZero : b.wave_index();
  const Value rest = b.bit_or(b.shl(index, 20), b.select(b.equal(index, 0), waves | 1U << 31, waves));
  return b.insert_field(rest, index, 6, 6);
}

Value starting_lanes(ir::Builder& b, const ShaderInfo& shader) {
  const ComputeState& state = shader.compute;
  Value lanes = state.threads() % shader.wave_size == 0 ? ir::kTrue : b.lane_present();
  for (uint32_t axis = 0; state.partial_groups && axis < 3; ++axis) {
    const Value first = b.mul(b.group_id({axis}), state.group_size[axis]);
    const Value thread = b.add(first, local_id(b, state, axis));
    lanes = b.logical_and(lanes, b.uless(thread, b.launch_word({axis})));
  }
  return lanes;
}

}  // namespace

void ComputeStage::enter(Lifter& lifter, std::span<const Instruction> /*code*/) {
  ir::Builder& b = lifter.b;
  const ShaderInfo& shader = lifter.shader();
  const ComputeState& state = shader.compute;

  uint32_t sgpr = pass_user_data(lifter);
  const auto pass = [&](Value value) {
    if (sgpr >= operand::kSgprCount)
      refuse(ErrorCode::InvalidRequest, "user data and group ids run past s105");
    lifter.set_scalar(sgpr++, value);
  };
  for (uint32_t axis = 0; axis < 3; ++axis) {
    if (state.group_id_enabled[axis]) pass(b.group_id({axis}));
    lifter.set_vector_where(ir::kTrue, axis, local_id(b, state, axis));
  }
  if (state.group_size_enabled) pass(group_size_word(b, waves_in_group(shader)));
  // The scratch wave offset comes next. Each lane has its own scratch here, so it is zero.

  lifter.write_mask(operand::kExecLo, starting_lanes(b, shader));
}

void ComputeStage::lift_barrier(Lifter& lifter) {
  waves_meet_ = waves_in_group(lifter.shader()) > 1;
  lifter.b.group_barrier();
}

void ComputeStage::before_tracking(ir::Function& function) {
  barriers_diverge_ = waves_meet_ && has_divergent_barrier(function);
}

void ComputeStage::begin_module(VariantContext& context) {
  if (barriers_diverge_) list_divergent_barrier(context);
}

void ComputeStage::declare(spirv::Module& module, const VariantContext& context) {
  std::array<uint32_t, 3> size = context.shader.compute.group_size;
  if (context.variant.wave_model == WaveModel::FullWave) {
    size = {waves_in_group(context.shader) * context.variant.subgroup_size, 1, 1};
    module.capability(spv::CapabilityGroupNonUniform);
  }
  const uint32_t invocations = size[0] * size[1] * size[2];
  if (invocations > context.host.target.max_group_invocations) {
    refuse(ErrorCode::UnsupportedTarget,
           "a group needs {} invocations, and maxComputeWorkGroupInvocations is {}", invocations,
           context.host.target.max_group_invocations);
  }
  module.execution_mode(spv::ExecutionModeLocalSize, {size[0], size[1], size[2]});
}

}  // namespace shaderd
