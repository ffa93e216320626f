#include "recompiler/lift/stages/stage.h"

namespace shaderd {
namespace {

// Enough for any vertex shader's compaction in one group, and within what every host has.
constexpr uint32_t kAssumedLdsBytes = 24 << 10;

// Why the request rules out a vertex or evaluation shader, or nothing.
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
  case Stage::Domain:
    if (!mesh_reason(shader).empty()) return choose_mesh_shader(shader, mesh_reason(shader));
    return {shader.stage == Stage::Vertex ? HostStage::Vertex : HostStage::TessellationEvaluation};
  case Stage::Hull:
    if (!shader.geometry) return {HostStage::TessellationControl};
    shader.vertex.fetch.reset();
    return {.host_stage = HostStage::Compute, .group_reason = "its domain program runs in groups"};
  case Stage::Pixel: return {HostStage::Fragment};
  }
  refuse(ErrorCode::Unsupported, "this stage is not supported");
}

StageFacts choose_mesh_shader(ShaderInfo& shader, std::string_view reason) {
  const bool assumed = !shader.geometry;
  if (assumed) shader.geometry = GeometryState{.lds_bytes = kAssumedLdsBytes};
  // A mesh shader has no vertex attributes.
  shader.vertex.fetch.reset();
  return {.host_stage = HostStage::Mesh, .group_reason = reason, .geometry_is_assumed = assumed};
}

Scaffold scaffold_for(const StageFacts& stage) {
  if (stage.host_stage == HostStage::Mesh) return mesh_scaffold();
  if (stage.host_stage == HostStage::Compute && !stage.group_reason.empty()) return hull_pass_scaffold();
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
  case HostStage::Compute:
    return entry.shader.stage == Stage::Hull ? enter_hull_pass(entry) : enter_compute(entry);
  case HostStage::TessellationControl: return enter_hull(entry);
  case HostStage::Mesh: return enter_mesh(entry);
  case HostStage::Fragment: return enter_pixel(entry);
  default: return enter_vertex(entry);
  }
}

}  // namespace shaderd
