#include "shaderd/graphics.h"

#include <algorithm>
#include <cstring>

#include "common/vertex_input.h"
#include "library/views.h"

using namespace shaderd;

bool shaderd_variants_link(const shaderd_variant* producer, const shaderd_variant* pixel) {
  if (!producer || !producer->writes || !pixel || !pixel->reads) return false;
  return links(library::linkage_of(*producer->writes), library::linkage_of(*pixel->reads));
}

shaderd_status shaderd_vertex_input_of(const shaderd_result* result, uint32_t attribute,
                                       shaderd_vertex_input* input) {
  const shaderd_vertex_interface* vertex = result && result->variant ? result->variant->vertex : nullptr;
  if (!vertex || attribute >= vertex->attribute_count || !input ||
      input->struct_size < sizeof input->struct_size)
    return SHADERD_ERROR_INVALID_REQUEST;
  const shaderd_vertex_attribute& given = *vertex->attributes[attribute];
  const auto value_of = [](const shaderd_draw_value& value) {
    return DrawValue{static_cast<DrawValue::Source>(value.source), value.value};
  };
  const VertexInput found =
      vertex_input({.location = given.location,
                    .descriptor = given.descriptor,
                    .format = given.format,
                    .offset = given.offset,
                    .scalar_offset = value_of(given.scalar_offset),
                    .per_instance = value_of(given.per_instance)},
                   {static_cast<const Descriptor*>(result->descriptors), result->descriptor_count},
                   {result->data, result->data_words});
  const shaderd_vertex_input all{.struct_size = input->struct_size,
                                 .location = found.location,
                                 .vk_format = found.vk_format,
                                 .components = found.components,
                                 .address = found.address,
                                 .size = found.size,
                                 .stride = found.stride,
                                 .per_instance = found.per_instance,
                                 .descriptor = found.descriptor};
  std::memcpy(input, &all, std::min<size_t>(all.struct_size, sizeof all));
  return SHADERD_OK;
}
