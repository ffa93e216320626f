// A capture: the requests of one dispatch or draw, with the work itself and the memory that it reaches.

#include "shaderd/capture.h"

#include "common/os/files.h"
#include "common/request.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "library/captured_memory.h"
#include "library/draw_memory.h"
#include "library/guard.h"
#include "library/handles.h"
#include "library/inputs.h"

namespace shaderd::library {
namespace {

static_assert(sizeof(shaderd_capture_info) == 96, "a later field must not land in padding");

constexpr uint32_t kMostStages = 3;
constexpr uint32_t kLargestTargetSide = 16384;
// Far from anything that a guest maps.
constexpr uint64_t kFirstTargetAddress = 0x7d00'0000'0000;

v1::Draw::Topology topology_of(uint32_t primitive_type) {
  using v1::Draw;
  switch (primitive_type) {
  case 1: return Draw::POINT_LIST;
  case 2: return Draw::LINE_LIST;
  case 3: return Draw::LINE_STRIP;
  case 0:
  case 4: return Draw::TRIANGLE_LIST;
  case 5: return Draw::TRIANGLE_FAN;
  case 6: return Draw::TRIANGLE_STRIP;
  case 7:
  case 17: return Draw::RECTANGLE_LIST;
  case 9: return Draw::PATCH_LIST;
  case 10: return Draw::LINE_LIST_WITH_ADJACENCY;
  case 11: return Draw::LINE_STRIP_WITH_ADJACENCY;
  case 12: return Draw::TRIANGLE_LIST_WITH_ADJACENCY;
  case 13: return Draw::TRIANGLE_STRIP_WITH_ADJACENCY;
  default: throw Error{ErrorCode::Unsupported, fmt::format("a case has no topology {}", primitive_type)};
  }
}

void describe_draw(const shaderd_capture_info& info, const shaderd_draw_range& range, v1::Draw& draw) {
  const auto has = [&](uint32_t flag) { return (info.flags & flag) != 0; };
  draw.set_vertex_count(range.count);
  draw.set_instance_count(range.instance_count);
  draw.set_topology(topology_of(info.topology));
  draw.set_last_vertex_provokes(has(SHADERD_CAPTURE_LAST_VERTEX_PROVOKES));
  draw.set_clockwise_is_front(has(SHADERD_CAPTURE_CLOCKWISE_IS_FRONT));
  draw.set_cull_mode((has(SHADERD_CAPTURE_CULL_FRONT) ? 1 : 0) | (has(SHADERD_CAPTURE_CULL_BACK) ? 2 : 0));
  if (range.index_bytes == 0) return;
  if (range.index_bytes == 1) throw Error{ErrorCode::Unsupported, "a case has no indices of one byte"};
  draw.mutable_indices()->set_address(range.index_address & kAddressMask);
  draw.mutable_indices()->set_bytes(range.index_bytes);
  draw.mutable_indices()->set_restart(has(SHADERD_CAPTURE_PRIMITIVE_RESTART));
}

void add_indirect_draws(const shaderd_indirect_draws& given, v1::Draw& draw, CapturedMemory& memory) {
  if (given.address == 0) return;
  v1::IndirectDraws& draws = *draw.mutable_indirect();
  draws.set_address(given.address & kAddressMask);
  draws.set_count_address(given.count_address & kAddressMask);
  draws.set_count(given.count);
  draws.set_stride(given.stride);
  memory.add({given.address,
              uint64_t{given.stride} * (std::max(given.count, 1U) - 1) + (draw.has_indices() ? 20 : 16)});
  if (given.count_address != 0) memory.add({given.count_address, sizeof(uint32_t)});
}

struct TargetFormat {
  std::string name;
  size_t bytes = 0;
};

// One that holds an export's bits as they are.
TargetFormat format_for(ExportFormat format, NumberClass numbers) {
  switch (format) {
  case ExportFormat::Float16: return {"R16G16B16A16_SFLOAT", 8};
  case ExportFormat::Unorm16: return {"R16G16B16A16_UNORM", 8};
  case ExportFormat::Snorm16: return {"R16G16B16A16_SNORM", 8};
  case ExportFormat::Uint16: return {"R16G16B16A16_UINT", 8};
  case ExportFormat::Sint16: return {"R16G16B16A16_SINT", 8};
  default: break;
  }
  const std::string suffix = numbers == NumberClass::Uint   ? "_UINT"
                             : numbers == NumberClass::Sint ? "_SINT"
                                                            : "_SFLOAT";
  return {"R32G32B32A32" + suffix, 16};
}

// The game's own targets are not read. Each export gets a cleared one, and the picture is halved until they
// all fit in `most_bytes`.
void add_targets(const shaderd_capture_info& info, uint64_t most_bytes, v1::Case& test,
                 CapturedMemory& memory) {
  if (std::min(info.width, info.height) == 0 || std::max(info.width, info.height) > kLargestTargetSide)
    throw Error{ErrorCode::InvalidRequest,
                fmt::format("a draw's width and height run from 1 to {}", kLargestTargetSide)};
  v1::Draw& draw = *test.mutable_draw();
  const PixelState pixel = wire::shader_info(*test.requests().rbegin()).pixel;
  const TargetFormat depth{"D32_SFLOAT", 4};
  std::map<int, TargetFormat> colors;  // by location
  uint64_t pixel_bytes = depth.bytes;
  for (uint32_t number = 0; number < (pixel.dual_source ? 1 : kColorTargets); ++number) {
    if (pixel.format_of(number) == ExportFormat::None) continue;
    TargetFormat& format = colors[static_cast<int>(pixel.location_of(number))];
    format = format_for(pixel.format_of(number), pixel.targets[number].number_class);
    pixel_bytes += format.bytes;
  }

  uint32_t divisor = 1;
  const auto shrunk = [&](uint32_t size) { return (size + divisor - 1) / divisor; };
  while (pixel_bytes * shrunk(info.width) * shrunk(info.height) > most_bytes) divisor *= 2;
  if (divisor != 1) memory.note(fmt::format("The picture has 1/{} of its width and height.", divisor));
  const bool whole = info.viewport[2] == 0 && info.viewport[3] == 0;
  const auto scaled = [&](float length) { return length / static_cast<float>(divisor); };
  auto& viewport = *draw.add_viewports();
  viewport.set_x(scaled(info.viewport[0]));
  viewport.set_y(scaled(info.viewport[1]));
  viewport.set_width(scaled(whole ? static_cast<float>(info.width) : info.viewport[2]));
  viewport.set_height(scaled(whole ? static_cast<float>(info.height) : info.viewport[3]));

  uint64_t address = kFirstTargetAddress;
  const auto describe = [&](v1::Image& image, const TargetFormat& format) {
    image.set_address(address += 2 * most_bytes);
    image.set_type("2d");
    image.set_format(format.name);
    image.set_width(shrunk(info.width));
    image.set_height(shrunk(info.height));
    memory.add_whole(address, std::string(format.bytes * image.width() * image.height(), '\0'));
  };
  for (const auto& [location, format] : colors) {
    while (draw.targets_size() < location) draw.add_targets();
    describe(*draw.add_targets(), format);
  }
  describe(*draw.mutable_depth()->mutable_target(), depth);
}

v1::RecompileRequest request_of(const Shader& shader, const DrawInputs& inputs) {
  v1::RecompileRequest request = shader.request();
  wire::to_proto(inputs, request);
  // Whoever checks the capture has another device.
  request.clear_target();
  request.clear_call();
  return request;
}

Error not_current() {
  return {ErrorCode::MissingMemory, "some of the work's memory is not current; flush it before a capture"};
}

v1::Case capture(shaderd_resolver& resolver, const shaderd_capture_info& info) {
  if (info.stages == nullptr || info.stage_count == 0 || info.stage_count > kMostStages)
    throw Error{ErrorCode::InvalidRequest, fmt::format("a capture has from 1 to {} stages", kMostStages)};
  if (info.ranges == nullptr && info.range_count != 0)
    throw Error{ErrorCode::InvalidRequest, "info.ranges is NULL"};
  check_flags(info.flags, SHADERD_CAPTURE_CULL_BACK, "info.flags");
  v1::Case test;
  if (info.label != nullptr && !is_utf8(info.label))
    throw Error{ErrorCode::InvalidRequest, "info.label is not UTF-8"};
  if (info.label != nullptr) test.set_name(info.label);

  const shaderd_draw first = read_struct(info.stages[0].draw, "draw");
  const DrawInputs no_inputs;
  DrawMemory guest({}, {}, no_inputs, first);
  CapturedMemory memory(guest, info);
  for (const shaderd_capture_stage& stage : std::span(info.stages, info.stage_count)) {
    shaderd_draw draw = read_struct(stage.draw, "draw");
    draw.struct_size = sizeof draw;
    draw.flags &= ~SHADERD_DRAW_NO_WAIT;
    const shaderd_result& result = *shaderd_resolve(&resolver, stage.shader, &draw);
    if (result.error != nullptr) throw Error{static_cast<ErrorCode>(result.status), result.error->message};
    if (result.status == SHADERD_NOT_CURRENT) throw not_current();
    const DrawInputs inputs = inputs_of(draw, stage.shader->user_data_count());
    *test.add_requests() = request_of(*stage.shader, inputs);
    memory.want(result, inputs.user_data);
  }

  if (test.requests(0).has_compute()) {
    if (info.stage_count != 1) throw Error{ErrorCode::InvalidRequest, "a dispatch has one stage"};
    for (const uint32_t count : info.groups) test.mutable_dispatch()->add_groups(std::max(count, 1U));
  } else {
    describe_draw(info, first.range, *test.mutable_draw());
    add_targets(info, CapturedMemory::kBytes / 3, test, memory);
    add_indirect_draws(first.indirect, *test.mutable_draw(), memory);
    memory.add({first.range.index_address, uint64_t{first.range.index_bytes} * first.range.count});
  }
  memory.move_to(test);
  if (guest.has_met_stale_memory()) throw not_current();
  return test;
}

}  // namespace
}  // namespace shaderd::library

shaderd_status shaderd_capture(shaderd_resolver* resolver, const shaderd_capture_info* info, const char* path,
                               shaderd_error** error) {
  using namespace shaderd;
  return library::guarded(error, [&] {
    const std::filesystem::path file = os::path_of(&required(path, "path"));
    if (file.extension() != ".binpb")
      throw Error{ErrorCode::InvalidRequest, "a capture's name ends in .binpb"};
    const v1::Case test = library::capture(required(resolver, "resolver"), read_struct(info, "info"));
    if (!os::replace_file(file, test.SerializeAsString()))
      throw Error{ErrorCode::InvalidRequest, fmt::format("{}: {}", path, os::last_error().message())};
  });
}
