#include "recompiler/spirv/writer.h"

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

class Writer {
 public:
  std::vector<uint32_t> write(const ir::Function& function, const Structure& structure, StageEmitter& stage,
                              const VariantContext& context);

 private:
  void write_routine(Operations::Callee callee, Operations& operations, const VariantContext& context);
  void begin_body();
  void end_function();

  Module module_;
  Emitter emitter_;
  ControlFlow control_flow_;
  ir::Function routine_;
  ir::Builder builder_;
};

std::vector<uint32_t> Writer::write(const ir::Function& function, const Structure& structure,
                                    StageEmitter& stage, const VariantContext& context) {
  emitter_.begin(module_, function, context);

  Operations operations(emitter_, stage);
  const Id void_type = emitter_.type_of(ir::Type::Void);
  const Id signature = module_.type(spv::OpTypeFunction, {void_type});
  module_.functions().add(spv::OpFunction,
                          {void_type, module_.entry_point(), spv::FunctionControlMaskNone, signature});
  begin_body();
  control_flow_.write(emitter_, operations, structure, find_live(function));
  end_function();

  // A routine may call others, which join the list.
  for (size_t next = 0; next < operations.callees().size(); ++next)
    write_routine(operations.callees()[next], operations, context);
  declare_float_modes(module_, context, context.variant.required_features.has(Feature::Float64));
  stage.declare(module_, context);
  return module_.finish(execution_model(module_, context.stage));
}

void Writer::write_routine(Operations::Callee callee, Operations& operations, const VariantContext& context) {
  const ir::Routine& routine = *callee.routine;
  routine_ = ir::Function(Graph::one_block(), context.shader.wave_size);
  builder_.begin(routine_);
  std::array<ir::Value, 4> parameters{};
  uint32_t count = 0;
  for (; count < parameters.size() && routine.parameters[count] != ir::Type::Void; ++count) {
    parameters[count] = builder_.parameter({count, routine.parameters[count]});
  }
  const ir::Value result = routine.build(builder_, parameters);

  emitter_.begin(module_, routine_, context);
  std::array<Id, 5> types{emitter_.type_of(routine.result, float_if(routine.float_result))};
  for (uint32_t i = 0; i < count; ++i)
    types[i + 1] = emitter_.type_of(routine.parameters[i], float_if(routine.float_parameters[i]));
  const Id signature = module_.type(spv::OpTypeFunction, std::span(types).first(count + 1));
  module_.functions().add(spv::OpFunction, {types[0], callee.id, spv::FunctionControlMaskNone, signature});
  for (uint32_t i = 0; i < count; ++i) {
    const Id id = module_.new_id();
    module_.functions().add(spv::OpFunctionParameter, {types[i + 1], id});
    emitter_.define(parameters[i], id, float_if(routine.float_parameters[i]));
  }

  begin_body();
  const auto& live = find_live(routine_, {&result, 1});
  for (const ir::Value value : routine_.body(kEntryBlock)) {
    if (live[value] != 0) operations.emit(value);
  }
  emitter_.statement(spv::OpReturnValue, {emitter_.use(result, float_if(routine.float_result))});
  end_function();
}

// Variables and inputs turn up along the way, and belong just after the first label.
void Writer::begin_body() {
  emitter_.label(module_.new_id());
  module_.functions().append(emitter_.body());
  emitter_.body().clear();
}

void Writer::end_function() {
  module_.functions().append(emitter_.locals());
  module_.functions().append(emitter_.prologue());
  module_.functions().append(emitter_.body());
  module_.functions().add(spv::OpFunctionEnd, {});
}

}  // namespace

std::vector<uint32_t> write_module(const ir::Function& function, const Structure& structure,
                                   StageEmitter& stage, const VariantContext& context) {
  return Writer().write(function, structure, stage, context);
}

}  // namespace shaderd::spirv
