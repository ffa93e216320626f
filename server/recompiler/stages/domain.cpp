#include "recompiler/stages/domain.h"

#include <bit>

#include "recompiler/spirv/module.h"
#include "recompiler/tessellation/patch_memory.h"
#include "recompiler/tessellation/ports.h"
#include "recompiler/tessellation/rings.h"

namespace shaderd {
namespace {

using ir::Port;

constexpr uint32_t kDomainOffChipSgpr = 4;
constexpr uint32_t kCoordinateVgpr = 5;
constexpr uint32_t kPatchInGroupVgpr = 7;
constexpr uint32_t kDomainPatchIdVgpr = 8;

// By Tessellator's enums. The hull program has rounded powers of two already.
constexpr std::array kDomains{spv::ExecutionModeIsolines, spv::ExecutionModeTriangles,
                              spv::ExecutionModeQuads};
constexpr std::array kSpacings{spv::ExecutionModeSpacingEqual, spv::ExecutionModeSpacingEqual,
                               spv::ExecutionModeSpacingFractionalOdd,
                               spv::ExecutionModeSpacingFractionalEven};

uint32_t components_of(const Linkage& writes) {
  const int singles = std::popcount(uint32_t{writes.point_size} | writes.layer << 1 | writes.viewport << 2);
  return 4 * (1 + std::bit_width(writes.locations)) + writes.clip_distances + writes.cull_distances + singles;
}

}  // namespace

void DomainStage::identify_vertex(Lifter& lifter) {
  const auto pass = [&](uint32_t vgpr, Port port) {
    lifter.set_vector(vgpr, lifter.b.load_input({port.imm()}, 0));
  };
  lifter.set_scalar(kDomainOffChipSgpr, ring_offset(lifter.b, Ring::OffChip));
  for (uint32_t axis = 0; axis < 2; ++axis)
    pass(kCoordinateVgpr + axis, Port::built_in(spv::BuiltInTessCoord).at(axis));
  pass(kPatchInGroupVgpr, patch_port::kSlot.at(patch_port::kPlace));
  pass(kDomainPatchIdVgpr, Port::built_in(spv::BuiltInPrimitiveId));
}

void DomainStage::leave(Lifter& lifter) {
  VertexStage::leave(lifter);
  lifter.b.check_slot(ir::kTrue, lifter.b.load_input({patch_port::kSlot.at(patch_port::kExpiry).imm()}, 0));
}

std::unique_ptr<GuestStage> DomainStage::replacement(ShaderInfo& /*shader*/) const {
  if (group_reason().empty()) return nullptr;
  refuse(ErrorCode::Unsupported,
         "the domain program needs a mesh shader, which cannot follow Vulkan's tessellation: {}",
         group_reason());
}

void DomainStage::before_tracking(ir::Function& function) {
  VertexStage::before_tracking(function);
  place_domain_memory(function);
}

void DomainStage::begin_module(VariantContext& context) {
  context.require(Feature::TessellationShader, "tessellationShader", "a domain program");
  VertexStage::begin_module(context);
  const uint32_t components = components_of(*context.variant.writes);
  const uint32_t most = context.host.target.tessellation.max_output_components;
  if (components > most) {
    refuse(ErrorCode::UnsupportedTarget,
           "the exports take {} components, and maxTessellationEvaluationOutputComponents is {}", components,
           most);
  }
}

ir::Value DomainStage::lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) {
  if (inst.op != ir::Op::CheckSlot) return VertexStage::lower(lowering, resources, inst);
  check_slot(lowering, inst);
  return {};
}

void DomainStage::declare(spirv::Module& module, const VariantContext& context) {
  using Topology = Tessellator::Topology;
  VertexStage::declare(module, context);
  const Tessellator& tessellator = context.shader.tessellator;
  module.execution_mode(kDomains[static_cast<size_t>(tessellator.domain)]);
  module.execution_mode(kSpacings[static_cast<size_t>(tessellator.partitioning)]);
  module.execution_mode(tessellator.topology == Topology::Clockwise ? spv::ExecutionModeVertexOrderCw
                                                                    : spv::ExecutionModeVertexOrderCcw);
  if (tessellator.topology == Topology::Points) module.execution_mode(spv::ExecutionModePointMode);
}

}  // namespace shaderd
