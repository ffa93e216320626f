#include <algorithm>
#include <bit>

#include "recompiler/stages/groups/group_backend.h"
#include "recompiler/stages/varyings.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

Port per_primitive(spv::BuiltIn built_in) { return Port::built_in(built_in).with(Port::Rate::PerPrimitive); }

uint32_t round_up(uint32_t count, uint32_t unit) { return ((count - 1) / unit + 1) * unit; }

// Vulkan counts each output as a whole vec4, and a primitive's indices as none.
bool outputs_fit(const GroupShape& shape, const Linkage& writes, const MeshLimits& limits) {
  const auto count = [](std::initializer_list<bool> outputs) {
    return static_cast<uint32_t>(std::count(outputs.begin(), outputs.end(), true));
  };
  const uint32_t built_ins =
      count({true, writes.point_size}) + (writes.clip_distances + 3) / 4 + (writes.cull_distances + 3) / 4;
  const uint32_t for_vertex = built_ins + std::popcount(writes.locations);
  const uint32_t for_primitive =
      count({writes.layer, writes.viewport, shape.output != MeshOutput::Triangles});
  const uint64_t vectors =
      uint64_t{for_vertex} * round_up(shape.output_vertices, limits.vertex_granularity) +
      uint64_t{for_primitive} * round_up(shape.output_primitives, limits.primitive_granularity);
  return shape.output_vertices <= limits.max_output_vertices &&
         shape.output_primitives <= limits.max_output_primitives && 16 * vectors <= limits.max_output_bytes &&
         4 * std::max<uint32_t>(for_vertex + for_primitive, std::bit_width(writes.locations)) <=
             limits.max_output_components;
}

// Or within one.
bool has_barrier_after_loop(const ir::Function& function) {
  BlockId first_loop = kNoBlock;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    function.for_each_exit(block, [&](Graph::Edge /*edge*/, BlockId target) {
      if (target <= block) first_loop = std::min(first_loop, target);
    });
  }
  const auto is_late_barrier = [&](const ir::Inst& inst) {
    return ir::is_barrier(inst.op) && inst.block >= first_loop;
  };
  return !function.find_all(is_late_barrier).empty();
}

class MeshBackend final : public GroupBackend {
 public:
  MeshBackend(const AnalysedShader& shader, VariantContext& context, VertexOutputs outputs)
      : GroupBackend(shader, context, 0), shape_(inputs_.shape), outputs_(std::move(outputs)) {
    context.use(Feature::MeshShader);
    context.output_vertices = shape_.output_vertices;
    context.output_primitives = shape_.output_primitives;
  }

  Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override {
    switch (inst.op) {
    // A mesh shader that sets no counts puts out nothing.
    case ir::Op::SetMeshOutputs: return inst.args[0] == ir::kZero ? Value{} : lowering.b.emit(inst);
    case ir::Op::ExportVertex: lower_vertex(lowering, inst); return {};
    case ir::Op::ExportPrimitive: lower_primitive(lowering, inst); return {};
    default: return GroupBackend::lower(lowering, resources, inst);
    }
  }

  void emit(spirv::Emitter& emitter, spirv::Interface& /*interface*/, Value value) override {
    const ir::Inst& counts = emitter.function()[value];
    emitter.statement(spv::OpSetMeshOutputsEXT, {emitter.use(counts.args[0]), emitter.use(counts.args[1])});
  }

  void declare(spirv::Module& module, const VariantContext& context) override {
    declare_workgroup(module, context);
    module.execution_mode(spv::ExecutionModeOutputVertices, {shape_.output_vertices});
    module.execution_mode(spv::ExecutionModeOutputPrimitivesEXT, {shape_.output_primitives});
    constexpr std::array kModes{spv::ExecutionModeOutputPoints, spv::ExecutionModeOutputLinesEXT,
                                spv::ExecutionModeOutputTrianglesEXT};
    module.execution_mode(kModes[static_cast<uint32_t>(shape_.output) - 1]);
  }

 private:
  void lower_vertex(Lowering& lowering, const ir::Inst& inst) {
    ir::Builder& b = lowering.b;
    for (const auto& [port, data] : outputs_.lower(lowering, inst)) {
      if (port.is(spv::BuiltInLayer) || port.is(spv::BuiltInViewportIndex)) continue;
      b.store_output({port.with(Port::Rate::PerVertex).imm()}, inst.args[0], b.local_index(), data);
    }
  }

  void lower_primitive(Lowering& lowering, const ir::Inst& inst) const {
    ir::Builder& b = lowering.b;
    const Value drawn = inst.args[1];
    const Value slots = inst.args[2];
    const auto store = [&](spv::BuiltIn built_in, Value data) {
      b.store_output({per_primitive(built_in).imm()}, inst.args[0], b.local_index(), data);
    };
    if (shape_.output == MeshOutput::Triangles) {
      // One that is not drawn has no area.
      store(spv::BuiltInPrimitiveTriangleIndicesEXT, slots);
    } else {
      const Value first = b.extract({0}, slots);
      shape_.output == MeshOutput::Points
          ? store(spv::BuiltInPrimitivePointIndicesEXT, first)
          : store(spv::BuiltInPrimitiveLineIndicesEXT,
                  b.vector({.type = ir::Type::Vector2}, first, b.extract({1}, slots)));
      const bool by_constants = lowering.has(Quirk::VariableBoolOutput);
      store(spv::BuiltInCullPrimitiveEXT, by_constants ? ir::kFalse : b.logical_not(drawn));
      if (by_constants)
        b.store_output({per_primitive(spv::BuiltInCullPrimitiveEXT).imm()},
                       b.logical_and(inst.args[0], b.logical_not(drawn)), b.local_index(), ir::kTrue);
    }
    for (const auto& [port, data] : route_outputs(b, *lowering.variant.writes, inst.args[3]))
      store(static_cast<spv::BuiltIn>(port.number), data);
  }

  const GroupShape& shape_;
  VertexOutputs outputs_;
};

}  // namespace

bool suits_mesh_shader(const AnalysedShader& shader, const VariantContext& context) {
  const GroupShape& shape = *shader.stage.group;
  const Linkage& writes = *context.variant.writes;
  const bool is_miscompiled =
      context.has(Quirk::LoopInMeshShader) &&
      (shape.is_listed || shader.barriers_diverge() || has_barrier_after_loop(shader.function));
  const bool is_slow = context.has(Quirk::WideMeshGroup) && shader.info.waves_in_group() > 1 &&
                       shader.info.geometry->launch == GeometryState::Launch::Geometry;
  return !is_miscompiled && !is_slow && context.has(Feature::MeshShader) &&
         context.has(Feature::MeshSubgroupOperations) && !shader.info.vertex.rectangles &&
         !is_line_from_last(shader) && !route_location(writes) &&
         shader.info.waves_in_group() <= context.host.target.mesh.max_invocations &&
         outputs_fit(shape, writes, context.host.target.mesh);
}

std::unique_ptr<Backend> make_mesh_backend(const AnalysedShader& shader, VariantContext& context,
                                           VertexOutputs outputs) {
  return std::make_unique<MeshBackend>(shader, context, std::move(outputs));
}

}  // namespace shaderd
