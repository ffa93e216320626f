#include "recompiler/stages/stage.h"

#include "recompiler/spirv/emitter.h"
#include "recompiler/stages/compute.h"
#include "recompiler/stages/domain.h"
#include "recompiler/stages/hull.h"
#include "recompiler/stages/mesh.h"
#include "recompiler/stages/pixel.h"
#include "recompiler/stages/vertex.h"
#include "recompiler/waves/full_wave.h"
#include "recompiler/waves/host_wave.h"

namespace shaderd {

void GuestStage::lift_export(Lifter& /*lifter*/, const Instruction& /*inst*/) {
  refuse(ErrorCode::Unsupported, "this stage cannot export");
}

void GuestStage::lift_interpolation(Lifter& /*lifter*/, const Instruction& /*inst*/) {
  refuse(ErrorCode::Unsupported, "only a pixel shader can interpolate");
}

void GuestStage::choose_wave_model(VariantContext& context, bool relays) const {
  has_workgroups(context.stage) ? choose_subgroup(context) : choose_partial_wave(context, relays);
}

void GuestStage::emit(spirv::Emitter& emitter, spirv::Interface& /*interface*/, ir::Value value) {
  refuse(ErrorCode::Internal, "{} reached the SPIR-V writer", info(emitter.function()[value].op).name);
}

std::unique_ptr<GuestStage> make_stage(ShaderInfo& shader) {
  if (const std::string_view reason = mesh_reason(shader); !reason.empty())
    return std::make_unique<MeshStage>(shader, reason);
  switch (shader.stage) {
  case Stage::Compute: return std::make_unique<ComputeStage>();
  case Stage::Pixel: return std::make_unique<PixelStage>(shader);
  case Stage::Vertex: return std::make_unique<VertexStage>(shader);
  case Stage::Hull: return std::make_unique<HullStage>(shader);
  case Stage::Domain: return std::make_unique<DomainStage>(shader);
  default: refuse(ErrorCode::Unsupported, "this stage is not supported");
  }
}

uint32_t pass_user_data(Lifter& lifter) {
  const ShaderInfo& shader = lifter.shader();
  if (uint64_t{shader.user_data_base} + shader.user_data_count > operand::kSgprCount)
    refuse(ErrorCode::InvalidRequest, "user data runs past s105");
  for (uint32_t word = 0; word < shader.user_data_count; ++word)
    lifter.set_scalar(shader.user_data_base + word, lifter.b.user_data({word}));
  return shader.user_data_base + shader.user_data_count;
}

}  // namespace shaderd
