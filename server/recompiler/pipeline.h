#pragma once

#include "recompiler/lift/lift.h"
#include "recompiler/opt/jumps.h"
#include "recompiler/recompiler.h"
#include "recompiler/spirv/structure.h"
#include "recompiler/stages/backend.h"

namespace shaderd {

// One shader on its way through the analysis passes.
struct AnalysisJob {
  AnalysedShader& shader;
  const DrawInputs& draw;
  GuestMemory& memory;
  ir::Function& function = shader.function;

  Program program;
  JumpTargets targets;
  int discovery_rounds = 0;
  LiftedValues lifted;
  JumpGuards guards;
  Vector<ir::Value> lockstep_barriers;  // those for the whole group
  bool tests_for_inert_buffers = false;
  bool helpers_write_buffers = false;
  // For a shader that has failed to let its lanes run alone.
  bool is_second_try = false;
  // Set by a pass that has learnt something which the earlier ones need to know.
  bool start_over = false;
};

// One module of a variant on its way through the rest.
struct ModuleJob {
  const AnalysedShader& shader;
  Lowering& lowering;
  Backend& backend;

  ir::Function function;
  std::optional<Graph> own_graph;  // where the function's is not the shader's
  Structure structure;
  std::vector<uint32_t> spirv;
};

template <typename Job>
struct Pass {
  std::string_view name;
  bool (*applies)(const Job& job);
  // The phase in which it leaves the function, unless it does not touch it.
  std::optional<ir::Phase> leaves;
  void (*run)(Job& job);
};

struct Pipeline {
  std::vector<Pass<AnalysisJob>> analysis;
  std::vector<Pass<ModuleJob>> module;
};

const Pipeline& pipeline();

// What analyse() and specialise() do, with any passes. These throw a Refusal that names its pass.
void run_passes(std::span<const Pass<AnalysisJob>> passes, AnalysisJob& job, Observer& observer);
Variant run_passes(std::span<const Pass<ModuleJob>> passes, const AnalysedShader& shader,
                   std::span<const uint32_t> specialisation, const HostInfo& host, Observer& observer);

}  // namespace shaderd
