#include "recompiler/stages/vertex.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr uint32_t kGroupInfoSgpr = 2;
constexpr uint32_t kWaveInfoSgpr = 3;
constexpr uint32_t kVertexIndexVgpr = 5;
constexpr uint32_t kInstanceIndexVgpr = 8;
constexpr uint32_t kNullTarget = 9;
constexpr uint32_t kPrimitiveTarget = 20;

}  // namespace

VertexStage::VertexStage(const ShaderInfo& shader)
    : exports_(shader.vertex.output_control, shader.vertex.point_size) {}

// The group is one full wave. With constant counts, any prologue folds to an EXEC of all ones.
void VertexStage::enter(Lifter& lifter, std::span<const Instruction> code) {
  const uint32_t lanes = lifter.shader().wave_size;
  lifter.set_scalar(kGroupInfoSgpr, lifter.b.constant(lanes << 12 | lanes << 22));
  lifter.set_scalar(kWaveInfoSgpr, lifter.b.constant(lanes | lanes << 8 | 1 << 28));
  pass_user_data(lifter);
  lifter.write_mask(operand::kExecLo, ir::kTrue);
  identify_vertex(lifter);
  exports_.enter(code);
}

void VertexStage::identify_vertex(Lifter& lifter) {
  lifter.set_vector(kVertexIndexVgpr, lifter.b.guest_index({0}));
  lifter.set_vector(kInstanceIndexVgpr, lifter.b.guest_index({1}));
}

void VertexStage::lift_export(Lifter& lifter, const Instruction& inst) {
  if (exports_.gather(lifter, inst) || inst.exp.target == kPrimitiveTarget || inst.exp.target == kNullTarget)
    return;
  refuse(ErrorCode::Unsupported, "only a pixel shader can export to target {}", inst.exp.target);
}

void VertexStage::before_tracking(ir::Function& function) { exports_.inspect(function); }

void VertexStage::begin_module(VariantContext& context) {
  if (context.stage == HostStage::Vertex) context.variant.vertex.emplace();
  exports_.begin_module(context, context.stage);
}

Value VertexStage::lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  if (inst.op == ir::Op::GuestIndex)
    return b.load_input(
        {Port::built_in(inst.imm == 0 ? spv::BuiltInVertexIndex : spv::BuiltInInstanceIndex).imm()}, 0);
  for (const auto& [port, data] : exports_.lower(lowering, inst))
    b.store_output({port.imm()}, inst.args[0], 0, data);
  return {};
}

}  // namespace shaderd
