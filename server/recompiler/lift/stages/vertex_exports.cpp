#include "recompiler/lift/stages/vertex_exports.h"

#include "recompiler/lift/stages/ngg.h"

namespace shaderd {
namespace {

using ir::Value;

constexpr uint32_t kFirstPositionTarget = 12;
constexpr uint32_t kPositionTargets = 5;
constexpr uint32_t kFirstParameterTarget = 32;

bool is_enabled(OutputControl control, uint32_t vector) {
  if (vector == ir::kPosition) return true;
  return vector == ir::kMisc ? control.has_misc_vector()
                             : control.has_distance_vector(vector - ir::kLowDistances);
}

// The enabled vectors take the position targets without gaps.
std::optional<uint32_t> position_vector(OutputControl control, uint32_t target) {
  for (uint32_t vector = ir::kPosition; vector < ir::kVertexVectors; ++vector) {
    if (is_enabled(control, vector) && target-- == kFirstPositionTarget) return vector;
  }
  return std::nullopt;
}

// A primitive with an all-zero position is dropped, as one with a killed vertex is.
void zero_killed_position(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  const uint32_t flag = lifter.shader().vertex.output_control.kill_bits();
  const Value lives = b.equal(b.bit_and(lifter.stage_variable(4 * ir::kMisc + 2), flag), 0);
  for (uint32_t variable = 4 * ir::kPosition; variable < 4 * ir::kPosition + 4; ++variable)
    lifter.set_stage_variable(variable, b.select(lives, lifter.stage_variable(variable), 0));
}

}  // namespace

uint32_t exported_parameters(std::span<const Instruction> code) {
  uint32_t parameters = 0;
  for (const Instruction& inst : code) {
    if (inst.info().encoding == Encoding::Exp && inst.exp.target >= kFirstParameterTarget)
      parameters |= 1U << (inst.exp.target - kFirstParameterTarget);
  }
  return parameters;
}

bool gather_export(Lifter& lifter, const Instruction& inst) {
  const uint32_t target = inst.exp.target;
  const bool is_parameter = target >= kFirstParameterTarget;
  if (target == ngg::kPrimitiveTarget || target == ngg::kNullTarget) return target == ngg::kPrimitiveTarget;
  if (!is_parameter && target - kFirstPositionTarget >= kPositionTargets)
    refuse(ErrorCode::Unsupported, "only a pixel shader can export to target {}", target);
  if (inst.exp.compressed) refuse(ErrorCode::Unsupported, "only a pixel shader's exports can be compressed");
  // The hardware ignores a position that PA_CL_VS_OUT_CNTL does not ask for.
  const auto vector = is_parameter ? target - kFirstParameterTarget
                                   : position_vector(lifter.shader().vertex.output_control, target);
  for (uint32_t channel = 0; vector && channel < 4; ++channel) {
    if ((inst.exp.enable >> channel & 1) == 0) continue;
    const uint32_t variable = 4 * *vector + channel;
    const Value exported = lifter.read(inst, inst.src[channel]);
    const Value earlier = lifter.stage_variable(variable);
    lifter.set_stage_variable(variable, lifter.b.select(lifter.exec(), exported, earlier));
  }
  return false;
}

void send_exports(Lifter& lifter, uint32_t parameters, Value lanes) {
  if (lifter.shader().vertex.output_control.has_kill_flag()) zero_killed_position(lifter);
  const auto send = [&](uint32_t vector) {
    std::array<Value, 4> channels;
    for (uint32_t i = 0; i < channels.size(); ++i) channels[i] = lifter.stage_variable(4 * vector + i);
    lifter.b.export_vertex({vector}, lanes,
                           lifter.b.emit(ir::Op::Vector, {.type = ir::Type::Vector4}, channels));
  };
  for (uint32_t vector = ir::kPosition; vector < ir::kVertexVectors; ++vector) {
    if (is_enabled(lifter.shader().vertex.output_control, vector)) send(vector);
  }
  for (uint32_t parameter = 0; parameter < kParameters; ++parameter) {
    if ((parameters >> parameter & 1) != 0) send(parameter);
  }
}

}  // namespace shaderd
