#include <bit>

#include "recompiler/stages/backend.h"
#include "recompiler/stages/patch_slots.h"
#include "recompiler/stages/rectangles.h"
#include "recompiler/stages/vertex_inputs.h"
#include "recompiler/stages/vertex_outputs.h"

namespace shaderd {
namespace {

// By Tessellator's enums. The hull program has rounded powers of two already.
constexpr std::array kDomains{spv::ExecutionModeIsolines, spv::ExecutionModeTriangles,
                              spv::ExecutionModeQuads};
constexpr std::array kSpacings{spv::ExecutionModeSpacingEqual, spv::ExecutionModeSpacingEqual,
                               spv::ExecutionModeSpacingFractionalOdd,
                               spv::ExecutionModeSpacingFractionalEven};

uint32_t components_of(const Linkage& writes) {
  const int singles = std::popcount(uint32_t{writes.point_size} | writes.layer << 1 | writes.viewport << 2);
  return 4 * (1 + std::bit_width(writes.locations)) + writes.clip_distances + writes.cull_distances + singles;
}

// A vertex shader, or for a domain program a tessellation evaluation shader.
class VertexBackend final : public Backend {
 public:
  VertexBackend(const AnalysedShader& shader, VariantContext& context)
      : shader_(shader),
        rectangles_(shader.info.vertex.rectangles),
        outputs_(shader, context, shader.info.vertex.point_size,
                 rectangles_ ? VertexOutputs::Guard::None : VertexOutputs::Guard::ZeroPosition) {
    require_route(context);
    if (context.stage != HostStage::Vertex) {
      check_domain_limits(context);
      return;
    }
    shader.indices.report(shader.info, context.variant.vertex.emplace());
    if (rectangles_) rectangles::prepare(context);
  }

  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override {
    switch (inst.op) {
    case ir::Op::CheckSlot: check_slot(lowering, inst); return {};
    case ir::Op::ExportVertex:
      for (const auto& [output, data] : outputs_.lower(lowering, inst)) {
        const ir::Port port =
            rectangles_ ? rectangles::vertex_port(*lowering.variant.writes, output) : output;
        lowering.b.store_output({port.imm()}, inst.args[0], 0, data);
      }
      return {};
    default: return lower_vertex_input(shader_, lowering, resources, inst);
    }
  }

  void declare(spirv::Module& module, const VariantContext& context) override {
    using Topology = Tessellator::Topology;
    if (context.writes_memory())
      context.require(Feature::VertexStores, "vertexPipelineStoresAndAtomics", "writing to memory");
    if (context.stage == HostStage::Vertex) return;
    const Tessellator& tessellator = context.shader.tessellator;
    module.execution_mode(kDomains[static_cast<size_t>(tessellator.domain)]);
    module.execution_mode(kSpacings[static_cast<size_t>(tessellator.partitioning)]);
    module.execution_mode(tessellator.topology == Topology::Clockwise ? spv::ExecutionModeVertexOrderCw
                                                                      : spv::ExecutionModeVertexOrderCcw);
    if (tessellator.topology == Topology::Points) module.execution_mode(spv::ExecutionModePointMode);
  }

  std::unique_ptr<Backend> companion(VariantContext& context) override {
    return rectangles_ ? rectangles::make_backend(context) : nullptr;
  }

 private:
  static void check_domain_limits(const VariantContext& context) {
    context.require(Feature::TessellationShader, "tessellationShader", "a domain program");
    const uint32_t components = components_of(*context.variant.writes);
    const uint32_t most = context.host.target.tessellation.max_output_components;
    if (components > most) {
      refuse(ErrorCode::UnsupportedTarget,
             "the exports take {} components, and maxTessellationEvaluationOutputComponents is {}",
             components, most);
    }
  }

  const AnalysedShader& shader_;
  const bool rectangles_;
  VertexOutputs outputs_;
};

}  // namespace

std::unique_ptr<Backend> make_vertex_backend(const AnalysedShader& shader, VariantContext& context) {
  return std::make_unique<VertexBackend>(shader, context);
}

}  // namespace shaderd
