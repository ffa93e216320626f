#include "recompiler/spirv/writer.h"

#include "common/spirv_extensions.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/spirv/control_flow.h"
#include "recompiler/spirv/float_modes.h"

namespace shaderd::spirv {
namespace {

// Also declares what the model needs.
spv::ExecutionModel execution_model(Module& module, HostStage stage) {
  switch (stage) {
  case HostStage::Compute: break;
  case HostStage::Vertex: return spv::ExecutionModelVertex;
  case HostStage::TessellationControl:
    module.capability(spv::CapabilityTessellation);
    return spv::ExecutionModelTessellationControl;
  case HostStage::TessellationEvaluation:
    module.capability(spv::CapabilityTessellation);
    return spv::ExecutionModelTessellationEvaluation;
  case HostStage::Geometry: module.capability(spv::CapabilityGeometry); return spv::ExecutionModelGeometry;
  case HostStage::Fragment:
    module.execution_mode(spv::ExecutionModeOriginUpperLeft);
    return spv::ExecutionModelFragment;
  case HostStage::Mesh:
    module.capability(spv::CapabilityMeshShadingEXT);
    module.extension("SPV_EXT_mesh_shader");
    return spv::ExecutionModelMeshEXT;
  }
  return spv::ExecutionModelGLCompute;
}

// Core Vulkan lets invocations stay apart after a branch, unless their whole workgroup or draw took it
// together.
void ask_for_reconvergence(Module& module, const VariantContext& context) {
  const WaveModel model = context.variant.wave_model;
  const bool has_waves = (model == WaveModel::FullWave || model == WaveModel::Partial) &&
                         module.has(spv::CapabilityGroupNonUniform);
  if (!has_waves && !module.has(spv::CapabilityGroupNonUniformQuad)) return;
  if (context.use(Feature::MaximalReconvergence)) {
    module.extension("SPV_KHR_maximal_reconvergence");
    module.execution_mode(static_cast<spv::ExecutionMode>(kMaximallyReconverges));
  } else if (context.use(Feature::SubgroupUniformControlFlow)) {
    module.extension("SPV_KHR_subgroup_uniform_control_flow");
    module.execution_mode(spv::ExecutionModeSubgroupUniformControlFlowKHR);
  }
}

// Variables and inputs turn up along the way, and belong just after the first label.
void begin_body(Emitter& emitter) {
  emitter.label(emitter.module().new_id());
  emitter.module().functions().append(emitter.body());
  emitter.body().clear();
}

void end_function(Emitter& emitter) {
  emitter.module().functions().append(emitter.locals());
  emitter.module().functions().append(emitter.prologue());
  emitter.module().functions().append(emitter.body());
  emitter.module().functions().add(spv::OpFunctionEnd, {});
}

void write_routine(Callee callee, Operations& operations, Emitter& emitter) {
  Module& module = emitter.module();
  const ir::Routine& routine = *callee.routine;
  ir::Builder builder;
  ir::Function body(Graph::one_block(), emitter.context().shader.wave_size);
  builder.begin(body);
  const VariantHost host(emitter.context());
  builder.build_for(&host);
  std::array<ir::Value, 4> parameters{};
  uint32_t count = 0;
  for (; count < parameters.size() && routine.parameters[count] != ir::Type::Void; ++count) {
    parameters[count] = builder.parameter({count, routine.parameters[count]});
  }
  const ir::Value result = routine.build(builder, parameters);

  emitter.begin(module, body, emitter.context());
  std::array<Id, 5> types{emitter.type_of(routine.result, float_if(routine.float_result))};
  for (uint32_t i = 0; i < count; ++i)
    types[i + 1] = emitter.type_of(routine.parameters[i], float_if(routine.float_parameters[i]));
  const Id signature = module.type(spv::OpTypeFunction, std::span(types).first(count + 1));
  module.name(callee.id, routine.name);
  module.functions().add(spv::OpFunction, {types[0], callee.id, spv::FunctionControlMaskNone, signature});
  for (uint32_t i = 0; i < count; ++i) {
    const Id id = module.new_id();
    module.functions().add(spv::OpFunctionParameter, {types[i + 1], id});
    emitter.define(parameters[i], id, float_if(routine.float_parameters[i]));
  }

  begin_body(emitter);
  const ir::LiveValues live = find_live(body, {&result, 1});
  for (const ir::Value value : body.body(kEntryBlock)) {
    if (live[value] != 0) operations.emit(value);
  }
  emitter.statement(spv::OpReturnValue, {emitter.use(result, float_if(routine.float_result))});
  end_function(emitter);
}

}  // namespace

std::vector<uint32_t> write_module(const ir::Function& function, const Structure& structure,
                                   StageEmitter& stage, const VariantContext& context,
                                   std::string_view listing) {
  Module module;
  if (!listing.empty()) module.embed_source("guest.s", listing);
  Emitter emitter;
  emitter.begin(module, function, context);

  Operations operations(emitter, stage);
  const Id void_type = emitter.type_of(ir::Type::Void);
  const Id signature = module.type(spv::OpTypeFunction, {void_type});
  module.functions().add(spv::OpFunction,
                         {void_type, module.entry_point(), spv::FunctionControlMaskNone, signature});
  begin_body(emitter);
  operations.enter();
  write_control_flow(emitter, operations, structure);
  end_function(emitter);

  // A routine may call others, which join the list.
  for (size_t next = 0; next < operations.callees().size(); ++next)
    write_routine(operations.callees()[next], operations, emitter);
  declare_float_modes(module, context);
  stage.declare(module, context);
  ask_for_reconvergence(module, context);
  return module.finish(execution_model(module, context.stage));
}

}  // namespace shaderd::spirv
