#include "recompiler/stages/groups/group_backend.h"

#include "recompiler/lift/stages/draw_part.h"
#include "recompiler/lift/stages/tessellator.h"
#include "recompiler/lower/memory/bindings.h"

namespace shaderd {

using ir::Value;

Value PassInputs::load(Lowering& lowering, ir::DrawBuffer which, Value lanes, ir::Arg offset) const {
  ir::Builder& b = lowering.b;
  const Buffer& buffer = buffers[which];
  const ir::HostAccess access{.binding = buffer.binding};
  const Value skipped = b.bit_and(b.data_word(buffer.address), lowering.variant.buffer_alignment - 1);
  const Value index = b.shr(b.add(skipped, offset), 2);
  lanes = b.logical_and(lanes, b.uless(offset, b.data_word(buffer.size)));
  if (!lowering.use(Feature::RobustBufferAccess2))
    lanes = b.logical_and(lanes, b.uless(index, b.binding_length({access.imm()}, 0)));
  return b.read_word({access.imm()}, lanes, 0, index);
}

GroupBackend::GroupBackend(const AnalysedShader& shader, VariantContext& context, uint32_t record_dwords,
                           uint32_t indices)
    : inputs_{.shader = shader, .record_dwords = record_dwords, .indices = indices} {
  const GroupShape& shape = inputs_.shape;
  MeshLaunch& launch =
      context.variant.mesh.emplace(MeshLaunch{shape.pattern.window, shape.advance(), shape.repeats,
                                              shape.output, std::string(shader.stage.group_reason)});
  if (record_dwords == 0 && !shape.is_listed) return;

  add_binding(context, {.kind = BindingKind::PassMemory, .read = true, .written = true});
  const auto offset_of = [&](pass_memory::ListWord word) {
    return 4 * (uint32_t{list_for(shader.info)} + word);
  };
  launch.passes.push_back({1, 0});
  if (shape.restarts) launch.passes.push_back({2, offset_of(pass_memory::kEntryDispatch)});
  if (record_dwords != 0) launch.passes.push_back({0, offset_of(pass_memory::kGroupDispatch)});
  launch.group_bytes =
      4 * (record_dwords + indices + (shape.restarts ? uint32_t{pass_memory::kCheckpointDwords} : 0));
}

Value GroupBackend::lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) {
  if (inst.op == ir::Op::ShareWord) {
    inputs_.words[inst.imm] = resources.index_in_data(inst.args[0]);
  } else {
    const BufferView view = resources.view_of(inst.args[0]);
    lowering.variant.bindings[*view.binding].read = true;
    inputs_.buffers[inst.imm] = {*view.binding, resources.index_in_data(view.address),
                                 resources.index_in_data(view.limit)};
  }
  return {};
}

std::unique_ptr<Backend> GroupBackend::companion(VariantContext& context) {
  return context.variant.mesh->passes.empty() ? nullptr : make_listing_pass(inputs_, context);
}

std::unique_ptr<Backend> make_group_backend(const AnalysedShader& shader, VariantContext& context) {
  if (shader.info.stage == Stage::Hull)
    return std::make_unique<GroupBackend>(shader, context, HullRecord(shader.info).dwords);
  if (shader.stage.geometry_is_assumed) {
    context.approximate(
        "assumed_geometry_state",
        "the request has no geometry state, so this draws a triangle list whose first vertices "
        "provoke, with an item size of 1 and 24 KiB of LDS");
  }
  const VertexState& state = shader.info.vertex;
  // Vulkan needs a size for every point.
  const bool lacks_size = shader.stage.group->output == MeshOutput::Points && state.point_size == 0;
  VertexOutputs outputs(shader, context, lacks_size ? 1 : state.point_size,
                        state.rectangles ? VertexOutputs::Guard::None : VertexOutputs::Guard::ZeroPosition);
  return (suits_mesh_shader(shader, context) ? make_mesh_backend : make_record_backend)(shader, context,
                                                                                        std::move(outputs));
}

}  // namespace shaderd
