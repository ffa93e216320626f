#include "cases/implied_state.h"

#include "common/text.h"

namespace shaderd::cases {
namespace {

// The least that Vulkan offers.
constexpr uint32_t kPushBytes = 128;
constexpr int kExports = 8;

v1::PixelState::Primitive primitive_of(const v1::Draw& draw, const v1::RecompileRequest& producer) {
  switch (producer.geometry().output()) {
  case v1::GeometryState::OUTPUT_POINTS: return v1::PixelState::POINTS;
  case v1::GeometryState::OUTPUT_LINES: return v1::PixelState::LINES;
  case v1::GeometryState::OUTPUT_TRIANGLES: return v1::PixelState::TRIANGLES;
  default: break;
  }
  if (producer.has_domain()) {
    switch (producer.domain().tessellator().topology()) {
    case v1::Tessellator::TOPOLOGY_POINTS: return v1::PixelState::POINTS;
    case v1::Tessellator::TOPOLOGY_LINES: return v1::PixelState::LINES;
    default: return v1::PixelState::TRIANGLES;
    }
  }
  switch (draw.topology()) {
  case v1::Draw::POINT_LIST: return v1::PixelState::POINTS;
  case v1::Draw::LINE_LIST:
  case v1::Draw::LINE_STRIP:
  case v1::Draw::LINE_LIST_WITH_ADJACENCY:
  case v1::Draw::LINE_STRIP_WITH_ADJACENCY: return v1::PixelState::LINES;
  default: return v1::PixelState::TRIANGLES;
  }
}

void add_number_classes(const v1::Draw& draw, v1::PixelState& pixel) {
  for (int number = 0; number < kExports && pixel.color_format() >> 4 * number != 0; ++number) {
    v1::ColorTarget& target =
        number < pixel.targets_size() ? *pixel.mutable_targets(number) : *pixel.add_targets();
    const int64_t location = int64_t{number} + target.skipped_locations();
    if (target.numbers() != v1::ColorTarget::AS_EXPORTED || location >= draw.targets_size()) continue;
    const std::string format = lower_case(draw.targets(static_cast<int>(location)).format());
    if (format.find("_uint") != std::string::npos) target.set_numbers(v1::ColorTarget::UINT);
    if (format.find("_sint") != std::string::npos) target.set_numbers(v1::ColorTarget::SINT);
  }
}

void add_range(const v1::Draw& draw, v1::DrawRange& range) {
  range.set_count(draw.vertex_count());
  range.set_instance_count(draw.instance_count());
  range.set_index_address(draw.indices().address());
  range.set_index_bytes(draw.indices().bytes());
  range.set_restart_index(~0U);
}

}  // namespace

void add_implied_state(const v1::Case& test, int index, v1::RecompileRequest& request) {
  const v1::Draw& draw = test.draw();
  if (!request.has_layout()) {
    const uint32_t share = kPushBytes / test.requests_size() & ~3U;
    v1::BindingLayout& layout = *request.mutable_layout();
    layout.set_set(index);
    layout.set_push_offset(share * index);
    layout.set_push_size(share);
  }
  if (request.has_vertex() || request.has_domain()) {
    v1::VertexState& vertex =
        request.has_vertex() ? *request.mutable_vertex() : *request.mutable_domain()->mutable_vertex();
    if (draw.topology() == v1::Draw::RECTANGLE_LIST) vertex.set_rectangles(true);
    if (primitive_of(draw, request) == v1::PixelState::POINTS && vertex.point_size() == 0)
      vertex.set_point_size(1);
  }
  if (request.has_vertex() || request.has_hull()) {
    if (!request.has_draw_range()) add_range(draw, *request.mutable_draw_range());
    if (draw.has_indirect()) {
      (request.has_hull() ? request.mutable_hull()->mutable_local() : request.mutable_vertex())
          ->set_indirect(true);
      if (!request.has_indirect_draws()) *request.mutable_indirect_draws() = draw.indirect();
    }
  }
  if (request.has_pixel()) {
    v1::PixelState& pixel = *request.mutable_pixel();
    if (index > 0 && pixel.primitive() == v1::PixelState::TRIANGLES)
      pixel.set_primitive(primitive_of(draw, test.requests(index - 1)));
    add_number_classes(draw, pixel);
  }
}

}  // namespace shaderd::cases
