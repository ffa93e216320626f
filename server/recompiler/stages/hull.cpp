#include "recompiler/stages/factors.h"
#include "recompiler/stages/patch_slots.h"
#include "recompiler/stages/vertex_inputs.h"
#include "recompiler/stages/vertex_relay.h"

namespace shaderd {
namespace {

// A merged local and hull program as a tessellation control shader.
class HullBackend final : public Backend {
 public:
  HullBackend(const AnalysedShader& shader, VariantContext& context) : shader_(shader) {
    const uint32_t inputs = shader.info.hull.input_control_points;
    context.require(Feature::TessellationShader, "tessellationShader", "a hull program");
    context.require(Feature::VertexStores, "vertexPipelineStoresAndAtomics", "a hull program");
    const TessellationLimits& limits = context.host.target.tessellation;
    if (const uint32_t points = std::max(shader.patch_invocations, inputs); points > limits.max_patch_size) {
      refuse(ErrorCode::UnsupportedTarget,
             "a patch needs {} control points, and maxTessellationPatchSize is {}", points,
             limits.max_patch_size);
    }
    if (shader.info.tessellator.max_level > static_cast<float>(limits.max_level)) {
      refuse(ErrorCode::UnsupportedTarget, "factors go up to {}, and maxTessellationGenerationLevel is {}",
             shader.info.tessellator.max_level, limits.max_level);
    }

    context.input_vertices = inputs;
    context.output_vertices = shader.patch_invocations;
    context.variant.patch_memory = shader.patch_memory;
    VertexInterface& vertex = context.variant.vertex.emplace();
    vertex.patch_control_points = inputs;
    shader.indices.report(shader.info, vertex);
  }

  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override {
    switch (inst.op) {
    case ir::Op::ClaimSlot: return claim_slot(lowering);
    case ir::Op::CheckSlot: check_slot(lowering, inst); return {};
    case ir::Op::PatchInGroup:
      // The bound spares addresses their checks.
      return lowering.b.umin(lowering.b.extract({patch_port::kPlace}, inst.args[0]),
                             shader_.patch_memory.patches_per_slot - 1);
    case ir::Op::StoreFactors: lower_factors(lowering, inst); return {};
    default: return lower_vertex_input(shader_, lowering, resources, inst);
    }
  }

  void declare(spirv::Module& module, const VariantContext& context) override {
    module.execution_mode(spv::ExecutionModeOutputVertices, {context.output_vertices});
  }

  std::unique_ptr<Backend> companion(VariantContext& context) override { return make_relay_backend(context); }

 private:
  const AnalysedShader& shader_;
};

}  // namespace

std::unique_ptr<Backend> make_hull_backend(const AnalysedShader& shader, VariantContext& context) {
  return std::make_unique<HullBackend>(shader, context);
}

}  // namespace shaderd
