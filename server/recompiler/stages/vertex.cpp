#include "recompiler/stages/vertex.h"

#include <algorithm>

#include "recompiler/ir/range.h"
#include "recompiler/lift/families.h"
#include "recompiler/stages/mesh.h"
#include "recompiler/stages/ngg.h"
#include "recompiler/stages/rectangles.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

// Of the operations that pack three vertices and their edge flags.
constexpr int kPrimitiveWordDepth = 8;

bool reaches_lds(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  if (op.encoding != Encoding::Ds || inst.memory.gds) return false;
  return op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic) || inst.opcode == Opcode::ds_append ||
         inst.opcode == Opcode::ds_consume;
}

}  // namespace

VertexStage::VertexStage(const ShaderInfo& shader)
    : shader_(shader), state_(shader.vertex), exports_(state_.output_control, state_.point_size) {}

// The group is one wave. It is full, so that any prologue folds to an EXEC of all ones, unless the shader
// might count the lanes that the host lacks.
void VertexStage::enter(Lifter& lifter, std::span<const Instruction> code) {
  const uint32_t lanes = lifter.shader().wave_size;
  lifter.set_scalar(ngg::kGroupInfoSgpr, lifter.b.constant(lanes << 12 | lanes << 22));
  const bool counts = std::any_of(code.begin(), code.end(), may_count_lanes);
  const Value vertices = counts ? lifter.b.lane_count() : lifter.b.constant(lanes);
  lifter.set_scalar(ngg::kWaveInfoSgpr, lifter.b.bit_or(vertices, lanes << 8 | 1 << 28));
  pass_user_data(lifter);
  lifter.write_mask(operand::kExecLo, ir::kTrue);
  identify_vertex(lifter);
  exports_.enter(code);
  group_reason_ = std::any_of(code.begin(), code.end(), reaches_lds) ? "it uses LDS" : "";
}

void VertexStage::identify_vertex(Lifter& lifter) {
  lifter.set_vector(ngg::kVertexIndexVgpr, lifter.b.guest_index({DrawIndices::kVertex}));
  lifter.set_vector(ngg::kInstanceIndexVgpr, lifter.b.guest_index({DrawIndices::kInstance}));
}

void VertexStage::lift_export(Lifter& lifter, const Instruction& inst) {
  if (exports_.gather(lifter, inst) || inst.exp.target == ngg::kNullTarget) return;
  if (inst.exp.target != ngg::kPrimitiveTarget)
    refuse(ErrorCode::Unsupported, "only a pixel shader can export to target {}", inst.exp.target);
  if ((inst.exp.enable & 1) == 0 || !group_reason_.empty()) return;
  const Value word = lifter.read(inst, inst.src[0]);
  if (ir::upper_bound(lifter.b.function(), word, kPrimitiveWordDepth) >= ngg::kNullPrimitive)
    group_reason_ = "it may drop primitives";
}

// The counts that it was given are constants, so any that are not come from its data.
void VertexStage::lift_message(Lifter& lifter, const Instruction& inst) {
  if (ngg::is_allocation(inst) && group_reason_.empty() && !lifter.b.constant_of(lifter.scalar(operand::kM0)))
    group_reason_ = "it chooses how many vertices and primitives to put out";
}

std::unique_ptr<GuestStage> VertexStage::replacement(ShaderInfo& shader) const {
  if (group_reason_.empty()) return nullptr;
  return std::make_unique<MeshStage>(shader, group_reason_);
}

void VertexStage::before_tracking(ir::Function& function) {
  exports_.inspect(function);
  if (state_.fetch) fetch_.find(function, *state_.fetch, indices_);
  indices_.replace(function, state_.indirect);
}

void VertexStage::after_tracking(ir::Function& function, Plan& plan, Resources& resources) {
  fetch_.confirm(function, plan, resources);
  if (!state_.indirect) resources.user_data_read |= indices_.user_data_read();
}

std::vector<HostStage> VertexStage::generated_stages(const VariantContext& /*context*/) const {
  if (!state_.rectangles) return {};
  return {HostStage::TessellationControl, HostStage::TessellationEvaluation};
}

void VertexStage::begin_module(VariantContext& context) {
  if (state_.rectangles && context.stage != HostStage::Vertex) return rectangles::begin_module(context);
  if (context.stage == HostStage::Vertex) indices_.report(shader_, context.variant.vertex.emplace());
  using Guard = VertexExports::Guard;
  exports_.begin_module(context, context.stage, state_.rectangles ? Guard::None : Guard::ClipDistance);
  if (state_.rectangles) rectangles::prepare(context);
}

Value VertexStage::lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  switch (inst.op) {
  case ir::Op::LoadAttribute: return fetch_.lower(lowering, resources, inst);
  case ir::Op::DrawBase: return DrawIndices::lower_base(lowering, inst);
  case ir::Op::ExportVertex:
    for (const auto& [output, data] : exports_.lower(lowering, inst)) {
      const Port port =
          state_.rectangles ? rectangles::vertex_port(*lowering.variant.writes, output) : output;
      b.store_output({port.imm()}, inst.args[0], 0, data);
    }
    return {};
  default: return GuestStage::lower(lowering, resources, inst);
  }
}

void VertexStage::generate(Lowering& lowering) { rectangles::generate(lowering); }

void VertexStage::declare(spirv::Module& module, const VariantContext& context) {
  if (state_.rectangles && context.stage != HostStage::Vertex)
    return rectangles::declare(module, context.stage);
  const std::vector<Binding>& bindings = context.variant.bindings;
  if (std::any_of(bindings.begin(), bindings.end(), [](const Binding& binding) { return binding.written; }))
    context.require(Feature::VertexStores, "vertexPipelineStoresAndAtomics", "writing to memory");
}

}  // namespace shaderd
