#include "recompiler/stages/hull.h"

#include "recompiler/spirv/module.h"
#include "recompiler/tessellation/factors.h"
#include "recompiler/tessellation/patch_branches.h"
#include "recompiler/tessellation/patch_memory.h"
#include "recompiler/tessellation/patch_values.h"
#include "recompiler/tessellation/ports.h"
#include "recompiler/tessellation/rings.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr uint32_t kOffChipSgpr = 2;
constexpr uint32_t kWaveInfoSgpr = 3;
constexpr uint32_t kFactorSgpr = 4;
constexpr uint32_t kPatchIdVgpr = 0;
constexpr uint32_t kControlPointVgpr = 1;
constexpr uint32_t kVertexIndexVgpr = 2;
constexpr uint32_t kVertexInGroupVgpr = 3;
constexpr uint32_t kInstanceIndexVgpr = 5;

}  // namespace

// The wave has one patch, whose threads of either half start at lane 0.
void HullStage::enter(Lifter& lifter, std::span<const Instruction> /*code*/) {
  ir::Builder& b = lifter.b;
  slot_ = b.claim_slot({.type = ir::Type::Vector3});
  const Value patch = b.patch_in_group(slot_);
  lifter.set_scalar(kOffChipSgpr, ring_offset(b, Ring::OffChip));
  lifter.set_scalar(kWaveInfoSgpr,
                    b.constant(state_.input_control_points | state_.output_control_points << 8 | 1 << 28));
  lifter.set_scalar(kFactorSgpr, ring_offset(b, Ring::Factors));
  pass_user_data(lifter);

  lifter.write_mask(operand::kExecLo, ir::kTrue);
  lifter.set_vector(kPatchIdVgpr, b.load_input({Port::built_in(spv::BuiltInPrimitiveId).imm()}, 0));
  lifter.set_vector(kControlPointVgpr, b.bit_or(patch, b.shl(b.lane_id(), 8)));
  lifter.set_vector(kVertexIndexVgpr, b.guest_index({DrawIndices::kVertex}));
  lifter.set_vector(kVertexInGroupVgpr, b.add(b.mul(patch, state_.input_control_points), b.lane_id()));
  lifter.set_vector(kInstanceIndexVgpr, b.guest_index({DrawIndices::kInstance}));
  lifter.write_mask(operand::kExecLo, b.uless(b.lane_id(), state_.threads_per_patch()));
}

void HullStage::leave(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  // The evaluation stage may run anywhere on the device.
  b.memory_fence();
  // It checks the slot too, but never sees a patch that is culled.
  b.check_slot(b.equal(b.lane_id(), 0), b.extract({patch_port::kExpiry}, slot_));
}

void HullStage::before_simplifying(ir::Function& function) {
  PatchValues values(state_.threads_per_patch());
  values.find(function);
  if (reads_further_lanes(function, values)) {
    values = PatchValues(shader_.wave_size);
    values.find(function);
  }
  lanes_ = values.lanes();
  fold_patch_values(function, values);
}

void HullStage::before_tracking(ir::Function& function) {
  if (shader_.vertex.fetch) fetch_.find(function, *shader_.vertex.fetch, indices_);
  indices_.replace(function, shader_.vertex.indirect);
  memory_ = place_hull_memory(function, shader_, lanes_);
  // GPUs run several patches together, and one hangs at a barrier that only some of them reach. A single
  // invocation needs none.
  invocations_ = branches_by_patch(function, lanes_) ? 1 : std::min(lanes_, HullState::kMaxControlPoints);
}

void HullStage::after_tracking(ir::Function& function, Plan& plan, Resources& resources) {
  fetch_.confirm(function, plan, resources);
  if (!shader_.vertex.indirect) resources.user_data_read |= indices_.user_data_read();
}

void HullStage::begin_module(VariantContext& context) {
  if (context.stage == HostStage::Vertex) return;
  context.require(Feature::TessellationShader, "tessellationShader", "a hull program");
  context.require(Feature::VertexStores, "vertexPipelineStoresAndAtomics", "a hull program");
  const TessellationLimits& limits = context.host.target.tessellation;
  if (const uint32_t points = std::max(invocations_, state_.input_control_points);
      points > limits.max_patch_size) {
    refuse(ErrorCode::UnsupportedTarget,
           "a patch needs {} control points, and maxTessellationPatchSize is {}", points,
           limits.max_patch_size);
  }
  if (shader_.tessellator.max_level > static_cast<float>(limits.max_level)) {
    refuse(ErrorCode::UnsupportedTarget, "factors go up to {}, and maxTessellationGenerationLevel is {}",
           shader_.tessellator.max_level, limits.max_level);
  }

  context.input_vertices = state_.input_control_points;
  context.output_vertices = invocations_;
  context.variant.patch_memory = memory_;
  VertexInterface& vertex = context.variant.vertex.emplace();
  vertex.patch_control_points = state_.input_control_points;
  indices_.report(shader_, vertex);
  relay_.reset();
}

void HullStage::choose_wave_model(VariantContext& context, bool /*relays*/) const {
  context.variant.wave_model = WaveModel::Patch;
  context.lanes_per_invocation = lanes_ / invocations_;
}

Value HullStage::lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) {
  switch (inst.op) {
  case ir::Op::LoadAttribute: return fetch_.lower(lowering, resources, inst);
  case ir::Op::DrawBase: return DrawIndices::lower_base(lowering, inst);
  case ir::Op::ClaimSlot: return claim_slot(lowering);
  case ir::Op::CheckSlot: check_slot(lowering, inst); return {};
  case ir::Op::PatchInGroup:
    return memory_.patches_per_slot == 1 ? ir::kZero : lowering.b.extract({patch_port::kPlace}, inst.args[0]);
  case ir::Op::StoreFactors: lower_factors(lowering, inst); return {};
  default: return GuestStage::lower(lowering, resources, inst);
  }
}

void HullStage::after_lowering(ir::Function& function, const VariantContext& context) {
  relay_.redirect(function, context);
  for (Value value{1}; invocations_ == 1 && value.id < function.size(); ++value.id) {
    const ir::Op op = function[value].op;
    if (op == ir::Op::GroupBarrier || op == ir::Op::PatchBarrier) function.redefine(value, ir::Op::None);
  }
}

void HullStage::declare(spirv::Module& module, const VariantContext& context) {
  if (context.stage != HostStage::Vertex)
    module.execution_mode(spv::ExecutionModeOutputVertices, {context.output_vertices});
}

}  // namespace shaderd
