#include "common/wire/stages.h"

#include "common/vertex_input.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

DrawValue read_value(const v1::DrawValue& value) {
  return {static_cast<DrawValue::Source>(value.source()), value.value()};
}

void write_value(DrawValue value, v1::DrawValue& out) {
  out.set_source(static_cast<v1::DrawValue::Source>(value.source));
  out.set_value(value.value);
}

VertexAttribute read_attribute(const v1::VertexAttribute& attribute) {
  return {.location = attribute.location(),
          .number_class = static_cast<NumberClass>(attribute.number_class()),
          .components = attribute.components(),
          .descriptor = attribute.descriptor_index(),
          .format = attribute.format(),
          .offset = attribute.offset(),
          .scalar_offset = read_value(attribute.scalar_offset()),
          .per_instance = read_value(attribute.per_instance()),
          .semantic = attribute.has_semantic() ? std::optional(attribute.semantic()) : std::nullopt};
}

void write_attribute(const VertexAttribute& attribute, v1::VertexAttribute& out) {
  out.set_location(attribute.location);
  out.set_number_class(static_cast<v1::NumberClass>(attribute.number_class));
  out.set_components(attribute.components);
  out.set_descriptor_index(attribute.descriptor);
  out.set_format(attribute.format);
  out.set_offset(attribute.offset);
  write_value(attribute.scalar_offset, *out.mutable_scalar_offset());
  write_value(attribute.per_instance, *out.mutable_per_instance());
  if (attribute.semantic) out.set_semantic(*attribute.semantic);
}

DrawBase read_base(const v1::DrawBase& base) { return {base.sgpr(), base.user_data_index()}; }

void write_base(DrawBase base, v1::DrawBase& out) {
  out.set_sgpr(base.sgpr);
  out.set_user_data_index(base.user_data_index);
}

}  // namespace

Linkage from_proto(const v1::Linkage& message) {
  Linkage linkage{.flat_matters = message.flat_matters(),
                  .clip_distances = message.clip_distances(),
                  .cull_distances = message.cull_distances(),
                  .point_size = message.point_size(),
                  .layer = message.layer(),
                  .viewport = message.viewport()};
  // A request's host is converted before it has been checked.
  for (const v1::ParameterSlot& slot : message.slots()) {
    linkage.add(slot.location() % kParameters, {static_cast<uint8_t>(slot.parameter()),
                                                static_cast<ParameterPart>(slot.part()), slot.flat()});
  }
  return linkage;
}

void to_proto(const Linkage& linkage, v1::Linkage& out) {
  out.Clear();
  for (uint32_t location = 0; location < kParameters; ++location) {
    if (!linkage.has(location)) continue;
    const ParameterSlot slot = linkage.slots[location];
    v1::ParameterSlot& added = *out.add_slots();
    added.set_location(location);
    added.set_parameter(slot.parameter);
    added.set_part(static_cast<v1::ParameterPart>(slot.part));
    added.set_flat(slot.flat);
  }
  out.set_flat_matters(linkage.flat_matters);
  out.set_clip_distances(linkage.clip_distances);
  out.set_cull_distances(linkage.cull_distances);
  out.set_point_size(linkage.point_size);
  out.set_layer(linkage.layer);
  out.set_viewport(linkage.viewport);
}

VertexState from_proto(const v1::VertexState& message) {
  VertexState state{.output_control = {message.output_control()},
                    .rectangles = message.rectangles(),
                    .indirect = message.indirect(),
                    .point_size = message.point_size()};
  if (!message.has_fetch()) return state;
  const v1::VertexFetch& fetch = message.fetch();
  state.fetch = VertexFetch{fetch.buffer_table()};
  if (fetch.has_attribute_table()) state.fetch->attribute_table = fetch.attribute_table();
  return state;
}

void to_proto(const VertexState& state, v1::VertexState& out) {
  out.set_output_control(state.output_control.bits);
  out.set_rectangles(state.rectangles);
  out.set_indirect(state.indirect);
  out.set_point_size(state.point_size);
  out.clear_fetch();
  if (!state.fetch) return;
  v1::VertexFetch& fetch = *out.mutable_fetch();
  fetch.set_buffer_table(state.fetch->buffer_table);
  if (state.fetch->attribute_table) fetch.set_attribute_table(*state.fetch->attribute_table);
}

VertexInterface from_proto(const v1::VertexInterface& message) {
  VertexInterface vertex;
  for (const v1::VertexAttribute& attribute : message.attributes())
    vertex.attributes.push_back(read_attribute(attribute));
  if (message.has_base_vertex()) vertex.base_vertex = read_base(message.base_vertex());
  if (message.has_base_instance()) vertex.base_instance = read_base(message.base_instance());
  vertex.patch_control_points = message.patch_control_points();
  return vertex;
}

void to_proto(const VertexInterface& vertex, v1::VertexInterface& out) {
  out.Clear();
  for (const VertexAttribute& attribute : vertex.attributes)
    write_attribute(attribute, *out.add_attributes());
  if (vertex.base_vertex) write_base(*vertex.base_vertex, *out.mutable_base_vertex());
  if (vertex.base_instance) write_base(*vertex.base_instance, *out.mutable_base_instance());
  out.set_patch_control_points(vertex.patch_control_points);
}

void add_vertex_inputs(const v1::VertexInterface& vertex, const Evaluator& evaluator,
                       v1::DrawResources& out) {
  for (const v1::VertexAttribute& attribute : vertex.attributes()) {
    const VertexInput input =
        vertex_input(read_attribute(attribute), evaluator.descriptors(), evaluator.data());
    v1::VertexInput& added = *out.add_vertex_inputs();
    added.set_location(input.location);
    added.set_vk_format(input.vk_format);
    added.set_components(input.components);
    added.set_per_instance(input.per_instance);
    added.set_address(input.address);
    added.set_size(input.size);
    added.set_stride(input.stride);
    added.set_descriptor_index(input.descriptor);
  }
}

}  // namespace shaderd::wire
