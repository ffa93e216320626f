#include "recompiler/stages/vertex_inputs.h"

#include <tuple>

#include "common/attribute_format.h"
#include "common/buffer_descriptor.h"
#include "recompiler/lower/memory/format_codec.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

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

Value lower_attribute(std::span<const VertexFetchSite> sites, Lowering& lowering, ResourceLowering& resources,
                      const ir::Inst& inst) {
  using V = BufferDescriptor;
  ir::Builder& b = lowering.b;
  const Value handle = inst.args[1];
  const ResourceLowering::Alternative buffer = resources.alternatives(handle)[0];
  if ((buffer.shape[0] & kShapeIsFetched) == 0)
    return resources.lower({Op::LoadGlobal,
                            inst.type,
                            info(Op::LoadGlobal).flags,
                            inst.imm,
                            {inst.args[0], handle, inst.args[2]}});

  VertexAttribute attribute = sites[b[inst.args[3]].imm].attribute;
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

}  // namespace

Value lower_vertex_input(const AnalysedShader& shader, Lowering& lowering, ResourceLowering& resources,
                         const ir::Inst& inst) {
  if (inst.op == Op::LoadAttribute) return lower_attribute(shader.fetches, lowering, resources, inst);
  lowering.require(Feature::DrawParameters, "shaderDrawParameters", "the bases of an indirect draw");
  constexpr std::array kBases{spv::BuiltInBaseVertex, spv::BuiltInBaseInstance, spv::BuiltInDrawIndex};
  return lowering.b.load_input({ir::Port::built_in(kBases[inst.imm]).imm()}, 0);
}

}  // namespace shaderd
