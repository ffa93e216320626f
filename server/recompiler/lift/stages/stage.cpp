#include "recompiler/lift/stages/stage.h"

namespace shaderd {
namespace {

// Enough for any vertex shader's compaction in one group, and within what every host has.
constexpr uint32_t kAssumedLdsBytes = 24 << 10;

// Why the request rules out a vertex shader, or nothing.
std::string_view mesh_reason(const ShaderInfo& shader) {
  if (!shader.geometry) return {};
  if (shader.geometry->launch == GeometryState::Launch::Geometry) return "it has a geometry half";
  if (shader.geometry->launch == GeometryState::Launch::Fast) return "it uses fast launch";
  return shader.geometry->force_mesh_shader ? "the request asks for it" : "";
}

}  // namespace

StageFacts choose_host_stage(ShaderInfo& shader) {
  switch (shader.stage) {
  case Stage::Compute: return {HostStage::Compute};
  case Stage::Vertex:
    return mesh_reason(shader).empty() ? StageFacts{HostStage::Vertex}
                                       : choose_mesh_shader(shader, mesh_reason(shader));
  case Stage::Hull: return {HostStage::TessellationControl};
  case Stage::Domain: return {HostStage::TessellationEvaluation};
  case Stage::Pixel: return {HostStage::Fragment};
  }
  refuse(ErrorCode::Unsupported, "this stage is not supported");
}

StageFacts choose_mesh_shader(ShaderInfo& shader, std::string_view reason) {
  if (shader.stage == Stage::Domain) {
    refuse(ErrorCode::Unsupported,
           "the domain program needs a mesh shader, which cannot follow Vulkan's tessellation: {}", reason);
  }
  if (shader.vertex.rectangles || shader.vertex.indirect) {
    refuse(ErrorCode::Unsupported, "the program needs a mesh shader, since {}, and that cannot draw {}",
           reason, shader.vertex.indirect ? "indirectly" : "rectangle lists");
  }
  const bool assumed = !shader.geometry;
  if (assumed) shader.geometry = GeometryState{.lds_bytes = kAssumedLdsBytes};
  // A mesh shader has no vertex attributes.
  shader.vertex.fetch.reset();
  return {.host_stage = HostStage::Mesh, .group_reason = reason, .geometry_is_assumed = assumed};
}

Scaffold scaffold_for(const StageFacts& stage) {
  if (stage.host_stage == HostStage::Mesh) return mesh_scaffold();
  return stage.ends_empty_waves ? empty_wave_scaffold() : Scaffold{};
}

uint32_t StageLifter::pass_user_data() {
  if (uint64_t{shader_.user_data_base} + shader_.user_data_count > operand::kSgprCount)
    refuse(ErrorCode::InvalidRequest, "user data runs past s105");
  for (uint32_t word = 0; word < shader_.user_data_count; ++word)
    lifter_.set_scalar(shader_.user_data_base + word, b_.user_data({word}));
  return shader_.user_data_base + shader_.user_data_count;
}

void StageLifter::lift_export(const Instruction& /*inst*/) {
  refuse(ErrorCode::Unsupported, "this stage cannot export");
}

void StageLifter::lift_interpolation(const Instruction& /*inst*/) {
  refuse(ErrorCode::Unsupported, "only a pixel shader can interpolate");
}

std::unique_ptr<StageLifter> enter_stage(const StageEntry& entry) {
  switch (entry.facts.host_stage) {
  case HostStage::Compute: return enter_compute(entry);
  case HostStage::TessellationControl: return enter_hull(entry);
  case HostStage::Mesh: return enter_mesh(entry);
  case HostStage::Fragment: return enter_pixel(entry);
  default: return enter_vertex(entry);
  }
}

}  // namespace shaderd
