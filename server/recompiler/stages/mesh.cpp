#include <algorithm>
#include <bit>

#include "recompiler/stages/backend.h"
#include "recompiler/stages/vertex_outputs.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

Port per_primitive(spv::BuiltIn built_in) { return Port::built_in(built_in).with(Port::Rate::PerPrimitive); }

void check_limit(uint64_t needed, std::string_view what, std::string_view name, uint32_t most) {
  if (needed > most)
    refuse(ErrorCode::UnsupportedTarget, "a group needs {} {}, and {} is {}", needed, what, name, most);
}

uint32_t round_up(uint32_t count, uint32_t unit) { return ((count - 1) / unit + 1) * unit; }

class MeshBackend final : public Backend {
 public:
  // Vulkan needs a size for every point.
  MeshBackend(const AnalysedShader& shader, VariantContext& context)
      : facts_(shader.stage),
        shape_(*facts_.group),
        outputs_(shader, context,
                 shape_.output == MeshOutput::Points && shader.info.vertex.point_size == 0
                     ? 1
                     : shader.info.vertex.point_size) {
    context.variant.mesh = {shape_.pattern.window, shape_.advance(), shape_.repeats, shape_.output,
                            std::string(facts_.group_reason)};
    context.output_vertices = shape_.output_vertices;
    context.output_primitives = shape_.output_primitives;
    if (facts_.primitives_route) {
      context.variant.writes->layer = true;
      context.variant.writes->viewport = context.use(Feature::OutputViewport);
      if (!context.variant.writes->viewport)
        context.approximate("primitive_viewport", "the target has one viewport, which every primitive takes");
    }
    if (shader.barriers_diverge)
      context.approximate("divergent_barrier",
                          "some waves may skip a barrier that others wait at, which Vulkan leaves undefined");
    if (facts_.geometry_is_assumed) {
      context.approximate(
          "assumed_geometry_state",
          "the request has no geometry state, so this draws a triangle list whose first vertices "
          "provoke, with an item size of 1 and 24 KiB of LDS");
    }
    if (shape_.output == MeshOutput::Lines && context.shader.geometry->last_vertex_provokes) {
      context.approximate(
          "line_direction",
          "lines are drawn from their last vertex, which may change the pixels at their ends");
    }
    check_limits(context);
  }

  Value lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) override {
    ir::Builder& b = lowering.b;
    if (inst.op == ir::Op::ExportPrimitive) {
      lower_primitive(lowering, inst);
      return {};
    }
    if (inst.op != ir::Op::ExportVertex) return b.emit(inst);
    for (const auto& [port, data] : outputs_.lower(lowering, inst)) {
      if (port.is(spv::BuiltInLayer) || port.is(spv::BuiltInViewportIndex)) continue;
      b.store_output({port.with(Port::Rate::PerVertex).imm()}, inst.args[0], b.local_index(), data);
    }
    return {};
  }

  void emit(spirv::Emitter& emitter, spirv::Interface& /*interface*/, Value value) override {
    const ir::Inst& counts = emitter.function()[value];
    emitter.statement(spv::OpSetMeshOutputsEXT, {emitter.use(counts.args[0]), emitter.use(counts.args[1])});
  }

  void declare(spirv::Module& module, const VariantContext& context) override {
    check_limit(declare_workgroup(module, context)[0], "invocations", "maxMeshWorkGroupInvocations",
                context.host.target.mesh.max_invocations);
    module.execution_mode(spv::ExecutionModeOutputVertices, {shape_.output_vertices});
    module.execution_mode(spv::ExecutionModeOutputPrimitivesEXT, {shape_.output_primitives});
    constexpr std::array kModes{spv::ExecutionModeOutputPoints, spv::ExecutionModeOutputLinesEXT,
                                spv::ExecutionModeOutputTrianglesEXT};
    module.execution_mode(kModes[static_cast<uint32_t>(shape_.output) - 1]);
  }

 private:
  // Vulkan counts each output as a whole vec4, and a primitive's indices as none.
  void check_limits(const VariantContext& context) const {
    const MeshLimits& limits = context.host.target.mesh;
    const Linkage& writes = *context.variant.writes;
    check_limit(shape_.output_vertices, "output vertices", "maxMeshOutputVertices",
                limits.max_output_vertices);
    check_limit(shape_.output_primitives, "output primitives", "maxMeshOutputPrimitives",
                limits.max_output_primitives);

    const auto count = [](std::initializer_list<bool> outputs) {
      return static_cast<uint32_t>(std::count(outputs.begin(), outputs.end(), true));
    };
    const uint32_t built_ins =
        count({true, writes.point_size}) + (writes.clip_distances + 3) / 4 + (writes.cull_distances + 3) / 4;
    const uint32_t for_vertex = built_ins + std::popcount(writes.locations);
    const uint32_t for_primitive =
        count({writes.layer, writes.viewport, shape_.output != MeshOutput::Triangles});
    check_limit(4 * std::max<uint32_t>(for_vertex + for_primitive, std::bit_width(writes.locations)),
                "output components", "maxMeshOutputComponents", limits.max_output_components);
    const uint64_t vectors =
        uint64_t{for_vertex} * round_up(shape_.output_vertices, limits.vertex_granularity) +
        uint64_t{for_primitive} * round_up(shape_.output_primitives, limits.primitive_granularity);
    check_limit(16 * vectors, "bytes of outputs", "maxMeshOutputMemorySize", limits.max_output_bytes);
  }

  void lower_primitive(Lowering& lowering, const ir::Inst& inst) const {
    ir::Builder& b = lowering.b;
    const Value drawn = inst.args[1];
    const Value slots = inst.args[2];
    const Value route = inst.args[3];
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
    const Linkage& writes = *lowering.variant.writes;
    if (writes.layer) store(spv::BuiltInLayer, layer_in(b, route));
    if (writes.viewport) store(spv::BuiltInViewportIndex, viewport_in(b, route));
  }

  const StageFacts& facts_;
  const GroupShape& shape_;
  VertexOutputs outputs_;
};

}  // namespace

std::unique_ptr<Backend> make_mesh_backend(const AnalysedShader& shader, VariantContext& context) {
  context.require(Feature::MeshShader, "meshShader",
                  fmt::format("this program, since {}", shader.stage.group_reason));
  return std::make_unique<MeshBackend>(shader, context);
}

}  // namespace shaderd
