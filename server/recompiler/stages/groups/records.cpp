// A host without a mesh stage that suits the program runs it as a pass. Each group leaves a record, and a
// vertex shader then draws every primitive that the records have room for, in order.

#include <algorithm>

#include "recompiler/lift/stages/draw_part.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/stages/groups/group_backend.h"
#include "recompiler/stages/rectangles.h"
#include "recompiler/stages/varyings.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Type;
using ir::Value;

// A record has the count of its primitives, then a primitive word and a route for each, and then the
// vertices.
class RecordLayout {
 public:
  struct Field : Varying {
    uint32_t offset;
  };

  RecordLayout(const AnalysedShader& shader, const Linkage& writes)
      : list_(list_for(shader.info)), shape_(*shader.stage.group) {
    for (const Varying& varying : varyings_of(writes)) {
      if (!varying.port.is_built_in && varying.port.number == route_location(writes)) continue;
      fields_.push_back({varying, vertex_dwords_});
      vertex_dwords_ += components_of(varying.type);
    }
    vertex_dwords_ = whole_vectors(vertex_dwords_);
  }

  std::span<const Field> fields() const { return fields_; }
  uint32_t dwords() const { return first_vertex() + shape_.output_vertices * vertex_dwords_; }

  Value has_record(ir::Builder& b, Value group) const {
    return b.uless(group, pass_memory::read(b, list_, pass_memory::kGroups));
  }
  Value record(ir::Builder& b, Value group) const {
    return pass_memory::record_of(b, list_, group, dwords());
  }
  static Value primitive(ir::Builder& b, Value record, Value number) {
    return b.add(record, b.add(b.mul(number, kPrimitiveDwords), kFirstPrimitive));
  }
  Value field(ir::Builder& b, Value record, Value slot, const Field& field) const {
    return b.add(b.add(record, b.mul(slot, vertex_dwords_)), first_vertex() + field.offset);
  }

 private:
  static constexpr uint32_t kFirstPrimitive = 2;
  static constexpr uint32_t kPrimitiveDwords = 2;

  static uint32_t whole_vectors(uint32_t dwords) { return (dwords + 3) / 4 * 4; }
  uint32_t first_vertex() const {
    return whole_vectors(kFirstPrimitive + kPrimitiveDwords * shape_.output_primitives);
  }

  pass_memory::List list_;
  const GroupShape& shape_;
  std::vector<Field> fields_;
  uint32_t vertex_dwords_ = 0;
};

// A rectangle is two triangles.
uint32_t vertices_per_primitive(const AnalysedShader& shader) {
  return shader.info.vertex.rectangles ? 6 : static_cast<uint32_t>(shader.stage.group->output);
}

class RecordBackend final : public GroupBackend {
 public:
  RecordBackend(const AnalysedShader& shader, VariantContext& context, VertexOutputs outputs,
                RecordLayout layout)
      : GroupBackend(shader, context, layout.dwords(),
                     shader.stage.group->output_primitives * vertices_per_primitive(shader)),
        outputs_(std::move(outputs)),
        layout_(std::move(layout)) {}

  Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override {
    ir::Builder& b = lowering.b;
    if (inst.op == ir::Op::ShareWord || inst.op == ir::Op::ShareBuffer)
      return GroupBackend::lower(lowering, resources, inst);
    const Value group = pass_memory::group_number(b);
    const Value record = layout_.record(b, group);
    const auto with_room = [&](Value lanes) { return b.logical_and(lanes, layout_.has_record(b, group)); };
    if (inst.op == ir::Op::SetMeshOutputs) {
      pass_memory::write(b, with_room(b.equal(b.local_index(), 0)), record, inst.args[1]);
    } else if (inst.op == ir::Op::ExportPrimitive) {
      Value word = b.select(inst.args[1], 0, ngg::kNullPrimitive);
      for (uint32_t corner = 0; corner < 3; ++corner)
        word = b.bit_or(word, b.shl(b.extract({corner}, inst.args[2]), corner * ngg::kSlotStride));
      pass_memory::write(b, with_room(inst.args[0]), RecordLayout::primitive(b, record, b.local_index()),
                         b.vector({.type = Type::Vector2}, word, inst.args[3]));
    } else {
      write_vertex(lowering, with_room(inst.args[0]), record, inst);
    }
    return {};
  }

 private:
  void write_vertex(Lowering& lowering, Value lanes, Value record, const ir::Inst& inst) {
    ir::Builder& b = lowering.b;
    for (const VertexOutputs::Output& output : outputs_.lower(lowering, inst)) {
      for (const RecordLayout::Field& field : layout_.fields()) {
        if (field.port.imm() != output.port.imm()) continue;
        const Value place = layout_.field(b, record, b.local_index(), field);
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
    const Value index = b.load_input({Port::built_in(spv::BuiltInVertexIndex).imm()}, 0);
    const Value corner = b.umod(index, vertices_per_primitive(shader_));
    const Value in_draw = b.udiv(index, vertices_per_primitive(shader_));
    const uint32_t room = shader_.stage.group->output_primitives;
    const Value number = b.umod(in_draw, room);
    record_ = layout_.record(b, b.udiv(in_draw, room));
    const Value primitive = RecordLayout::primitive(b, record_, number);
    const Value is_put_out = b.uless(number, pass_memory::read(b, record_));
    word_ = b.select(is_put_out, pass_memory::read(b, primitive), ngg::kNullPrimitive);
    Value is_dropped = b.uless_equal(ngg::kNullPrimitive, word_);

    std::optional<rectangles::Corners> sources;
    if (shader_.info.vertex.rectangles) {
      const rectangles::Corners positions =
          load_each(b, layout_.fields()[0], {b.constant(0), b.constant(1), b.constant(2)});
      is_dropped = b.logical_or(is_dropped, rectangles::is_dropped(b, positions));
      constexpr uint32_t kTwoTriangles = 0x312'210;
      sources = rectangles::sources_of(b, positions, b.ufield(kTwoTriangles, b.shl(corner, 2), 4));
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
    const Value route = b.select(is_dropped, 0, pass_memory::read(b, b.add(primitive, 1)));
    for (const auto& [port, data] : route_outputs(b, *lowering.variant.writes, route))
      b.store_output({port.imm()}, ir::kTrue, 0, data);
  }

 private:
  Value load(ir::Builder& b, const RecordLayout::Field& field, Value corner) const {
    const Value slot = b.bit_and(b.shr(word_, b.mul(corner, ngg::kSlotStride)), ngg::kSlotMask);
    const Value place = layout_.field(b, record_, slot, field);
    return field.type == Type::Vector4 ? pass_memory::read_vector(b, place) : pass_memory::read(b, place);
  }

  rectangles::Corners load_each(ir::Builder& b, const RecordLayout::Field& field,
                                rectangles::Corners corners) const {
    for (Value& corner : corners) corner = load(b, field, corner);
    return corners;
  }

  const AnalysedShader& shader_;
  const RecordLayout layout_;
  Value record_;
  Value word_;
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
  return inputs.drawn_vertices == 0 ? nullptr : std::make_unique<RecordDrawer>(inputs.shader, context);
}

}  // namespace shaderd
