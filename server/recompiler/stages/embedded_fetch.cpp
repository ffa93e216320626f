#include "recompiler/stages/embedded_fetch.h"

#include "common/attribute_format.h"
#include "common/buffer_descriptor.h"
#include "recompiler/ir/port.h"
#include "recompiler/resources/format_codec.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// What a value has been computed from.
struct Origin {
  static constexpr uint32_t kNone = ~0U;
  static constexpr uint32_t kSeveral = ~1U;

  bool table_pointer = false;
  bool table_word = false;
  uint32_t semantic = kNone;

  void merge(const Origin& other) {
    table_pointer |= other.table_pointer;
    table_word |= other.table_word;
    if (other.semantic != kNone)
      semantic = semantic == kNone || semantic == other.semantic ? other.semantic : kSeveral;
  }
};

Origin origin_of(const ir::Function& function, const VertexFetch& tables, const ir::ValueMap<Origin>& known,
                 Value value) {
  const ir::Inst& inst = function[value];
  Origin origin{.table_pointer = inst.op == Op::UserData && inst.imm == tables.buffer_table};
  if (inst.is(ir::kDivergent | ir::kReads)) return origin;
  for (const Value operand :
       inst.op == Op::Phi ? function.incoming(value) : std::span<const Value>(inst.args))
    origin.merge(known[operand]);
  if (inst.op != Op::ScalarLoad) return origin;

  const ir::Inst& pointer = function[inst.args[0]];
  const ir::Inst& offset = function[inst.args[2]];
  if (pointer.op == Op::UserData && pointer.imm == tables.attribute_table && offset.op == Op::Constant)
    origin.semantic = offset.imm / 4;
  origin.table_word = std::exchange(origin.table_pointer, false);
  return origin;
}

bool converts_a_record(const ir::Function& function, const ir::Inst& inst) {
  if (inst.op != Op::LoadGlobal || function[inst.args[1]].op != Op::Descriptor) return false;
  const ir::Access access = ir::Access::from(inst.imm);
  const bool has_format =
      access.conversion == ir::Conversion::ByDescriptor ||
      (access.conversion == ir::Conversion::ByInstruction && attribute_format(access.format).vk_format != 0);
  return has_format && access.indexed && !access.coherent &&
         function.is_constant(function[inst.args[2]].args[1]);
}

// What tracking has made of an Evaluated, if the plan can compute it.
std::optional<DrawValue> draw_value(const ir::Function& function, Value evaluated) {
  const ir::Inst& inst = function[evaluated];
  if (inst.op == Op::Constant) return DrawValue{DrawValue::Source::Literal, inst.imm};
  if (inst.op == Op::DataWord) return DrawValue{DrawValue::Source::Data, function[inst.args[0]].imm};
  return std::nullopt;
}

ir::Inst as_plain_load(ir::Inst inst) {
  return {Op::LoadGlobal,
          inst.type,
          info(Op::LoadGlobal).flags,
          inst.imm,
          {inst.args[0], inst.args[1], inst.args[2]}};
}

// Loads of the same element share a location.
uint32_t add_attribute(const VariantContext& context, VertexAttribute attribute) {
  std::vector<VertexAttribute>& attributes = context.variant.vertex->attributes;
  const auto element = [](const VertexAttribute& a) {
    return std::tie(a.descriptor, a.format, a.offset, a.scalar_offset, a.per_instance);
  };
  for (const VertexAttribute& known : attributes) {
    if (element(known) == element(attribute)) return known.location;
  }
  attribute.location = static_cast<uint32_t>(attributes.size());
  if (attribute.location >= context.host.target.max_vertex_attributes) {
    refuse(ErrorCode::UnsupportedTarget,
           "the shader has more attributes than maxVertexInputAttributes, which is {}; without vertex.fetch "
           "it loads them itself",
           context.host.target.max_vertex_attributes);
  }
  attributes.push_back(attribute);
  return attribute.location;
}

// As decode_element() gives them. Out of range, the element is zero.
Words fetch_channels(ir::Builder& b, ir::Port port, uint32_t format, Value in_range) {
  const AttributeFormat host = attribute_format(format);
  const Value fetched = b.load_input({port.imm(), ir::vector_of(host.components)}, 0);
  Words channels{ir::kZero, ir::kZero, ir::kZero, ir::kZero};
  for (uint32_t i = 0; i < host.components; ++i) {
    channels[i] = b.select(in_range, b.extract({i}, fetched), 0);
    if (host.conversion == AttributeFormat::Conversion::Scaled)
      channels[i] =
          b.emit(host.number_class == NumberClass::Sint ? Op::SToFloat : Op::UToFloat, {}, channels[i]);
  }
  if (host.conversion == AttributeFormat::Conversion::Packed)
    return decode_element(b, ElementLayout::of(b, image_format(format)), channels);
  if (host.components < 4)
    channels[3] =
        image_format(format).number_class() == NumberClass::Float ? b.value_of(1.0F) : b.constant(1);
  return channels;
}

}  // namespace

void EmbeddedFetch::find(ir::Function& function, const VertexFetch& tables, DrawIndices& indices) {
  ir::ValueMap<Origin> origins;
  origins.reset(function.size());
  std::vector<Value> loads;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const Value phi : function.phis(block)) origins[phi] = origin_of(function, tables, origins, phi);
    for (const Value value : function.body(block)) {
      origins[value] = origin_of(function, tables, origins, value);
      if (converts_a_record(function, function[value]) && origins[function[value].args[1]].table_word)
        loads.push_back(value);
    }
  }

  for (const Value load : loads) {
    const ir::Inst inst = function[load];
    const auto [index, offset, scalar_offset, unused] = function[inst.args[2]].args;
    const Value axis = indices.match(function, inst.args[0], index);
    if (!axis) continue;
    const auto evaluated = [&](Value word) {
      return function.is_constant(word) ? word
                                        : function.insert_after(word, Op::Evaluated, Type::Word, {word});
    };
    const Value per_instance = evaluated(axis);
    const Value bytes = evaluated(scalar_offset);
    const Value wanted =
        function.insert_after(inst.args[2], Op::Vector, Type::Vector2, {per_instance, bytes});
    function.redefine(load, Op::LoadAttribute, {inst.args[0], inst.args[1], inst.args[2], wanted}, inst.imm);

    Site& site = sites_.emplace_back(
        Site{load, {.format = ir::Access::from(inst.imm).format, .offset = function[offset].imm}});
    if (const uint32_t semantic = origins[inst.args[1]].semantic; semantic < Origin::kSeveral)
      site.attribute.semantic = semantic;
  }
}

void EmbeddedFetch::confirm(ir::Function& function, Plan& plan, Resources& resources) {
  if (sites_.empty()) return;
  for (size_t number = 0; number < sites_.size(); ++number) {
    Site& site = sites_[number];
    ir::Inst inst = function[site.load];
    const ir::Inst handle = function[inst.args[1]];
    const auto per_instance = draw_value(function, function[inst.args[3]].args[0]);
    const auto scalar_offset = draw_value(function, function[inst.args[3]].args[1]);
    if (handle.op == Op::Resource && !resources.entries[handle.imm].is_table && per_instance &&
        scalar_offset) {
      site.attribute.per_instance = *per_instance;
      site.attribute.scalar_offset = *scalar_offset;
      inst.args[3] = function.add_constant(Type::Word, static_cast<uint32_t>(number));
      plan.resources[handle.imm].use.flags |= kBufferFetched;
    } else {
      inst = as_plain_load(inst);
    }
    function.redefine(site.load, inst.op, inst.args, inst.imm);
  }

  // A V# that other accesses go through as well needs all of its shape.
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const ir::Inst& inst = function[value];
    if (ir::is_access(inst.op) && function[inst.args[1]].op == Op::Resource)
      plan.resources[function[inst.args[1]].imm].use.flags &= ~kBufferFetched;
  }
  for (size_t i = 0; i < plan.resources.size(); ++i) resources.entries[i].use = plan.resources[i].use;
}

Value EmbeddedFetch::lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) const {
  using V = BufferDescriptor;
  ir::Builder& b = lowering.b;
  const Value handle = inst.args[1];
  const ResourceLowering::Alternative buffer = resources.alternatives(handle)[0];
  if ((buffer.shape[0] & kShapeIsFetched) == 0) return resources.lower(as_plain_load(inst));

  VertexAttribute attribute = sites_[b[inst.args[3]].imm].attribute;
  const std::array words{0U, buffer.shape[0], 0U, buffer.shape[1]};
  const bool typed = attribute.format != 0;
  const uint32_t format = typed ? attribute.format : V::kFormat.of(words);
  const AttributeFormat host = attribute_format(format);
  attribute.descriptor = buffer.first_descriptor;
  attribute.number_class = host.number_class;
  attribute.components = host.components;
  ir::Port port = ir::Port::location(add_attribute(lowering, attribute), host.number_class);
  port.length = host.components;

  const Value in_range = b.uless(b.extract({0}, inst.args[2]), resources.data_of(handle, 1));
  const Words channels = fetch_channels(b, port, format, in_range);
  const ElementLayout layout = ElementLayout::of(b, image_format(format));
  const Value selectors =
      b.constant(typed ? V::selectors_in_order(image_format(format).channels()) : buffer.shape[1]);
  Words components{};
  for (uint32_t i = 0; i < components_of(inst.type); ++i) {
    components[i] = select_component(b, layout, channels, selectors, i);
    if (ir::Access::from(inst.imm).halves) components[i] = narrow_component(b, layout, components[i]);
  }
  return b.emit(Op::Vector, {.type = inst.type}, components);
}

}  // namespace shaderd
