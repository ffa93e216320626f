// A host without a mesh stage that suits the program runs it as a pass. Each group leaves a record and a run
// of indices, in order, and a vertex shader then draws those.

#include <algorithm>

#include "recompiler/lift/stages/draw_part.h"
#include "recompiler/stages/groups/group_backend.h"
#include "recompiler/stages/rectangles.h"
#include "recompiler/stages/varyings.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Type;
using ir::Value;

// An index is the dword at which a vertex starts, so that the host shares vertices between primitives. Where
// a primitive has data of its own, it is the dword at which that primitive starts, plus a corner.
constexpr uint32_t kDroppedIndex = 0;
// A primitive has the places of three vertices, and then its route.
constexpr uint32_t kRouteWord = 3;
constexpr uint32_t kPrimitiveDwords = 4;

// A record has a group's vertices, and then any primitives.
class RecordLayout {
 public:
  struct Field : Varying {
    uint32_t offset;
  };

  RecordLayout(const AnalysedShader& shader, const Linkage& writes)
      : has_primitives(writes.flat_matters || writes.layer || writes.viewport || route_location(writes)),
        shader_(shader),
        shape_(*shader.stage.group) {
    for (const Varying& varying : varyings_of(writes)) {
      if (!varying.port.is_built_in && varying.port.number == route_location(writes)) continue;
      fields_.push_back({varying, vertex_dwords_});
      vertex_dwords_ += components_of(varying.type);
    }
    vertex_dwords_ = (vertex_dwords_ + 3) / 4 * 4;
  }

  std::span<const Field> fields() const { return fields_; }
  uint32_t dwords() const {
    return first_primitive() + (has_primitives ? shape_.output_primitives * kPrimitiveDwords : 0);
  }
  // For each of a primitive's indices. A rectangle is two triangles.
  std::span<const uint32_t> corners() const {
    static constexpr std::array<uint32_t, 6> kCorners{0, 1, 2, 2, 1, 3};
    return std::span(kCorners).first(shader_.info.vertex.rectangles ? kCorners.size()
                                                                    : static_cast<size_t>(shape_.output));
  }
  uint32_t indices() const { return shape_.output_primitives * static_cast<uint32_t>(corners().size()); }

  Value vertex(ir::Builder& b, Value slot) const { return b.add(record(b), b.mul(slot, vertex_dwords_)); }
  Value primitive(ir::Builder& b, Value number) const {
    return b.add(b.add(record(b), b.mul(number, kPrimitiveDwords)), first_primitive());
  }

  const bool has_primitives;

 private:
  Value record(ir::Builder& b) const {
    return pass_memory::record_of(b, list_for(shader_.info), pass_memory::group_number(b), dwords());
  }
  uint32_t first_primitive() const { return shape_.output_vertices * vertex_dwords_; }

  const AnalysedShader& shader_;
  const GroupShape& shape_;
  std::vector<Field> fields_;
  uint32_t vertex_dwords_ = 0;
};

class RecordBackend final : public GroupBackend {
 public:
  RecordBackend(const AnalysedShader& shader, VariantContext& context, VertexOutputs outputs,
                RecordLayout layout)
      : GroupBackend(shader, context, layout.dwords(), layout.indices()),
        outputs_(std::move(outputs)),
        layout_(std::move(layout)) {}

  Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override {
    ir::Builder& b = lowering.b;
    switch (inst.op) {
    case ir::Op::SetMeshOutputs:
      // A group that has nothing to do exports nothing.
      if (inst.args[0] == ir::kZero) write_primitive(b, ir::kFalse, ir::kZeroTexel);
      return {};
    case ir::Op::ExportPrimitive: {
      ir::Texel words = split_vector(b, inst.args[2]);
      for (Value& slot : std::span(words).first(kRouteWord)) slot = layout_.vertex(b, slot);
      words[kRouteWord] = inst.args[3];
      write_primitive(b, b.logical_and(inst.args[0], inst.args[1]), words);
      return {};
    }
    case ir::Op::ExportVertex: write_vertex(lowering, inst); return {};
    default: return GroupBackend::lower(lowering, resources, inst);
    }
  }

 private:
  Value with_room(ir::Builder& b, Value lanes) const {
    const Value groups = pass_memory::read(b, list_for(inputs_.shader.info), pass_memory::kGroups);
    return b.logical_and(lanes, b.uless(pass_memory::group_number(b), groups));
  }

  // The draw takes all of every group's indices, so those of the primitives that it lacks are written too.
  void write_primitive(ir::Builder& b, Value is_drawn, const ir::Texel& words) const {
    const Value number = b.local_index();
    const Value lanes = with_room(b, b.uless(number, inputs_.shape.output_primitives));
    const Value primitive = layout_.primitive(b, number);
    if (layout_.has_primitives && is_drawn != ir::kFalse)
      pass_memory::write_vector(b, lanes, primitive, make_vector(b, words));

    const auto corners = layout_.corners();
    const Value run = b.add(pass_memory::read(b, pass_memory::kFirstDrawnIndex),
                            b.mul(pass_memory::group_number(b), layout_.indices()));
    Value place = b.add(run, b.mul(number, static_cast<uint32_t>(corners.size())));
    for (const uint32_t corner : corners) {
      const Value index = layout_.has_primitives ? b.add(primitive, corner) : words[corner];
      pass_memory::write(b, lanes, place, b.select(is_drawn, index, kDroppedIndex));
      place = b.add(place, 1);
    }
  }

  void write_vertex(Lowering& lowering, const ir::Inst& inst) {
    ir::Builder& b = lowering.b;
    const Value lanes = with_room(b, inst.args[0]);
    for (const VertexOutputs::Output& output : outputs_.lower(lowering, inst)) {
      for (const RecordLayout::Field& field : layout_.fields()) {
        if (field.port.imm() != output.port.imm()) continue;
        const Value place = b.add(layout_.vertex(b, b.local_index()), field.offset);
        field.type == Type::Vector4 ? pass_memory::write_vector(b, lanes, place, output.data)
                                    : pass_memory::write(b, lanes, place, output.data);
      }
    }
  }

  VertexOutputs outputs_;
  const RecordLayout layout_;
};

class RecordDrawer final : public Backend {
 public:
  RecordDrawer(const AnalysedShader& shader, VariantContext& context)
      : shader_(shader), layout_(shader, *context.variant.writes) {
    context.begin_companion(HostStage::Vertex);
  }

  void generate(Lowering& lowering) override {
    ir::Builder& b = lowering.b;
    index_ = b.load_input({Port::built_in(spv::BuiltInVertexIndex).imm()}, 0);
    Value is_dropped = b.equal(index_, kDroppedIndex);
    const Value corner = b.umod(index_, kPrimitiveDwords);

    std::optional<rectangles::Corners> sources;
    if (shader_.info.vertex.rectangles) {
      const rectangles::Corners positions =
          load_each(b, layout_.fields()[0], {b.constant(0), b.constant(1), b.constant(2)});
      is_dropped = b.logical_or(is_dropped, rectangles::is_dropped(b, positions));
      sources = rectangles::sources_of(b, positions, corner);
    }
    const Value provoking = b.constant(is_line_from_last(shader_) ? 1 : 0);
    for (const RecordLayout::Field& field : layout_.fields()) {
      Value value = field.flat && lowering.variant.writes->flat_matters ? load(b, field, provoking)
                    : sources ? rectangles::complete(b, load_each(b, field, *sources))
                              : load(b, field, corner);
      // Outside every viewport, and behind the eye.
      if (field.port.is(spv::BuiltInPosition))
        value = b.select(is_dropped, b.vector({.type = Type::Vector4}, 2.0F, 2.0F, 2.0F, -1.0F), value);
      b.store_output({field.port.imm()}, ir::kTrue, 0, value);
    }
    for (const auto& [port, data] : route_outputs(b, *lowering.variant.writes, primitive_word(b, kRouteWord)))
      b.store_output({port.imm()}, ir::kTrue, 0, data);
  }

 private:
  Value primitive_word(ir::Builder& b, ir::Arg which) const {
    const Value word = pass_memory::read(b, b.add(b.bit_and(index_, ~(kPrimitiveDwords - 1)), which));
    return b.select(b.equal(index_, kDroppedIndex), 0, word);
  }

  Value load(ir::Builder& b, const RecordLayout::Field& field, Value corner) const {
    const Value place = b.add(layout_.has_primitives ? primitive_word(b, corner) : index_, field.offset);
    return field.type == Type::Vector4 ? pass_memory::read_vector(b, place) : pass_memory::read(b, place);
  }

  rectangles::Corners load_each(ir::Builder& b, const RecordLayout::Field& field,
                                rectangles::Corners corners) const {
    for (Value& corner : corners) corner = load(b, field, corner);
    return corners;
  }

  const AnalysedShader& shader_;
  const RecordLayout layout_;
  Value index_;
};

}  // namespace

std::unique_ptr<Backend> make_record_backend(const AnalysedShader& shader, VariantContext& context,
                                             VertexOutputs outputs) {
  context.stage = HostStage::Compute;
  context.variant.vertex.emplace();
  require_route(context);
  Linkage& writes = *context.variant.writes;
  writes.flat_matters = shader.info.vertex.rectangles || is_line_from_last(shader);
  return std::make_unique<RecordBackend>(shader, context, std::move(outputs), RecordLayout(shader, writes));
}

std::unique_ptr<Backend> make_record_drawer(const PassInputs& inputs, VariantContext& context) {
  return inputs.indices == 0 ? nullptr : std::make_unique<RecordDrawer>(inputs.shader, context);
}

}  // namespace shaderd
