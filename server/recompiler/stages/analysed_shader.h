#pragma once

#include "common/plan.h"
#include "recompiler/analysis/convergence.h"
#include "recompiler/analysis/wave_analysis.h"
#include "recompiler/lift/stages/stage.h"
#include "recompiler/opt/aggregated_atomics.h"
#include "recompiler/opt/pixel_lds.h"
#include "recompiler/plan/vertex_fetch.h"

namespace shaderd {

// All that the analysis passes leave. Nothing changes it afterwards, so it serves every variant.
struct AnalysedShader {
  explicit AnalysedShader(const ShaderInfo& request) : info(request), stage(choose_host_stage(info)) {}
  AnalysedShader(const AnalysedShader&) = delete;

  bool barriers_diverge() const { return barrier_flow != BarrierFlow::Converged; }

  ShaderInfo info;
  StageFacts stage;
  Graph graph;
  ir::Function function;
  std::string listing;  // under ShaderInfo::debug_info

  Plan plan;
  Resources resources;
  DrawIndices indices;
  Vector<VertexFetchSite> fetches;

  std::string lane_observer;
  LoneLane lone_lane;  // unless there is an observer
  Vector<FormerOperands> aggregated_atomics;
  BarrierFlow barrier_flow = BarrierFlow::Converged;
  PixelLds pixel_lds;

  // Of a hull program.
  PatchMemory patch_memory;
  uint32_t patch_invocations = 0;
};

}  // namespace shaderd
