#include "library/inputs.h"

#include <type_traits>
#include <utility>

#include "common/limits.h"
#include "common/os/files.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "common/wire/fields.h"
#include "common/wire/protocol.h"
#include "common/wire/validate.h"
#include "library/views.h"
#include "shaderd/catalogue.h"
#include "shaderd/registers.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {
namespace {

namespace field = wire::field;

// A later field must not land in what is padding today, where old callers leave anything.
static_assert(std::has_unique_object_representations_v<shaderd_client_options>);
static_assert(std::has_unique_object_representations_v<shaderd_statistics>);
static_assert(std::has_unique_object_representations_v<shaderd_target>);
static_assert(std::has_unique_object_representations_v<shaderd_binding_layout>);
static_assert(std::has_unique_object_representations_v<shaderd_compute_state>);
static_assert(std::has_unique_object_representations_v<shaderd_geometry_state>);
static_assert(std::has_unique_object_representations_v<shaderd_hull_state>);
static_assert(std::has_unique_object_representations_v<shaderd_pixel_state>);
static_assert(std::has_unique_object_representations_v<shaderd_linkage>);
static_assert(std::has_unique_object_representations_v<shaderd_shader_info>);
static_assert(std::has_unique_object_representations_v<shaderd_draw>);
static_assert(std::has_unique_object_representations_v<shaderd_pipeline>);
static_assert(std::has_unique_object_representations_v<shaderd_shader_table_options>);

bool has(uint64_t flags, uint64_t flag) { return (flags & flag) != 0; }

void check_limit(std::string_view name, size_t value, size_t most) {
  if (value <= most) return;
  throw Error{ErrorCode::LimitExceeded, fmt::format("{} is {}; the limit is {}", name, value, most)};
}

// The flags that are not named after their fields.
constexpr auto SHADERD_COMPUTE_GROUP_SIZE_ENABLED = SHADERD_COMPUTE_GROUP_SIZE;
constexpr auto SHADERD_MODE_IEEE_MODE = SHADERD_MODE_IEEE;

// A caller's word of flags, which has to be used up.
class Flags {
 public:
  explicit Flags(uint32_t word) : unknown_(word) {}

  bool take(uint32_t flag) { return has(std::exchange(unknown_, unknown_ & ~flag), flag); }

  template <typename... Fields>
  void take_into(auto& out, wire::Flag<Fields>... flags) {
    (Fields::set_in(out, take(flags.bit)), ...);
  }

  void refuse_the_rest(std::string_view name) const {
    if (unknown_ == 0) return;
    throw Error{ErrorCode::VersionMismatch,
                fmt::format("{} has the bits {:#x}, which are unknown to this library", name, unknown_)};
  }

 private:
  uint32_t unknown_;
};

// Sets each field from the member of its name, but for the Booleans, which are flags.
template <typename... Except, typename Message>
void write_members(const auto& in, Message& out) {
  wire::for_each_field<Message, Except...>([&]<typename Field>(Field name) {
    if constexpr (!std::is_same_v<decltype(Field::get_from(out)), bool>) Field::set_in(out, member(name, in));
  });
}

void write(const shaderd_target& target, v1::Target& out) {
  write_members<field::features, field::mesh, field::tessellation>(target, out);
  // Features from a later release are harmless: a module need not use all that its host can do.
  for (int feature = 1; feature <= v1::Feature_MAX; ++feature) {
    if (v1::Feature_IsValid(feature) && has(target.features, SHADERD_FEATURE_BIT(feature)))
      out.add_features(static_cast<v1::Feature>(feature));
  }
  write_members(TessellationLimits{target.max_tessellation_level, target.max_tessellation_patch_size,
                                   target.max_tessellation_output_components},
                *out.mutable_tessellation());
  write_members(MeshLimits{target.max_mesh_invocations, target.max_mesh_shared_bytes,
                           target.max_mesh_output_vertices, target.max_mesh_output_primitives,
                           target.max_mesh_output_components, target.max_mesh_output_bytes,
                           target.mesh_vertex_granularity, target.mesh_primitive_granularity},
                *out.mutable_mesh());
}

void write(const shaderd_compute_state& compute, v1::ComputeState& out) {
  write_members<field::group_size, field::group_id_enabled>(compute, out);
  Flags flags(compute.flags);
  flags.take_into(out, SHADERD_FLAGS_OF_ComputeState(SHADERD_COMPUTE_));
  for (int axis = 0; axis < 3; ++axis) {
    out.add_group_size(std::max(compute.group_size[axis], 1U));
    out.add_group_id_enabled(flags.take(SHADERD_COMPUTE_GROUP_ID_X << axis));
  }
  flags.refuse_the_rest("compute.flags");
}

void write(const shaderd_vertex_state& vertex, v1::VertexState& out) {
  write_members<field::fetch>(vertex, out);
  Flags flags(vertex.flags);
  flags.take_into(out, SHADERD_FLAGS_OF_VertexState(SHADERD_VERTEX_));
  if (flags.take(SHADERD_VERTEX_BUFFER_TABLE))
    write_members<field::attribute_table>(vertex, *out.mutable_fetch());
  if (flags.take(SHADERD_VERTEX_ATTRIBUTE_TABLE) && out.has_fetch())
    out.mutable_fetch()->set_attribute_table(vertex.attribute_table);
  flags.refuse_the_rest("vertex.flags");
}

void write(const shaderd_geometry_state& geometry, v1::GeometryState& out) {
  write_members(geometry, out);
  Flags flags(geometry.flags);
  flags.take_into(out, SHADERD_FLAGS_OF_GeometryState(SHADERD_GEOMETRY_));
  flags.refuse_the_rest("geometry.flags");
}

void write(const shaderd_pixel_state& pixel, v1::PixelState& out) {
  write_members<field::inputs, field::shader_control, field::targets>(pixel, out);
  Flags flags(pixel.flags);
  flags.take_into(out, SHADERD_FLAGS_OF_PixelState(SHADERD_PIXEL_));
  if (flags.take(SHADERD_PIXEL_SHADER_CONTROL)) out.set_shader_control(pixel.shader_control);
  flags.refuse_the_rest("pixel.flags");

  check_limit("pixel.input_count", pixel.input_count, std::size(pixel.inputs));
  for (const uint32_t control : std::span(pixel.inputs, pixel.input_count))
    out.add_inputs()->set_control(control);
  for (const shaderd_color_target& target : pixel.targets) {
    v1::ColorTarget& added = *out.add_targets();
    write_members<field::channels>(target, added);
    const std::span channels(target.channels);
    if (std::any_of(channels.begin(), channels.end(), [](uint8_t channel) { return channel != 0; }))
      added.mutable_channels()->Assign(channels.begin(), channels.end());
  }
}

void write_stage(const shaderd_shader_info& info, v1::RecompileRequest& out) {
  const bool geometric = info.vertex || info.tessellator || info.hull;
  if ((info.compute != nullptr) + (info.pixel != nullptr) + geometric > 1)
    throw Error{ErrorCode::InvalidRequest, "info has the state of more than one stage"};
  if (info.geometry) write(read_struct(info.geometry, "geometry"), *out.mutable_geometry());
  if (info.compute) write(read_struct(info.compute, "compute"), *out.mutable_compute());
  if (info.pixel) write(read_struct(info.pixel, "pixel"), *out.mutable_pixel());
  if (!geometric) return;

  const auto vertex = info.vertex ? read_struct(info.vertex, "vertex") : shaderd_vertex_state{};
  if (info.hull) {
    write_members<field::tessellator, field::local>(read_struct(info.hull, "hull"), *out.mutable_hull());
    write_members(read_struct(info.tessellator, "tessellator"), *out.mutable_hull()->mutable_tessellator());
    write(vertex, *out.mutable_hull()->mutable_local());
  } else if (info.tessellator) {
    write_members(read_struct(info.tessellator, "tessellator"), *out.mutable_domain()->mutable_tessellator());
    write(vertex, *out.mutable_domain()->mutable_vertex());
  } else {
    write(vertex, *out.mutable_vertex());
  }
}

void write_code(const uint32_t* code, size_t words, std::string_view name, auto& out) {
  check_limit(fmt::format("{}_words", name), words, limits::kCodeBytes / sizeof(uint32_t));
  if (code == nullptr && words != 0) throw Error{ErrorCode::InvalidRequest, fmt::format("{} is NULL", name)};
  out.Assign(code, code + words);
}

void write(const shaderd_shader_info& info, v1::Shader& out) {
  write_members<field::code, field::address, field::float_mode>(info, out);
  write_code(info.code, info.code_words, "info.code", *out.mutable_code());
  Flags mode(info.mode);
  mode.take_into(out, SHADERD_FLAGS_OF_Shader(SHADERD_MODE_));
  if (mode.take(SHADERD_MODE_FLOAT_MODE)) out.set_float_mode(info.float_mode);
  out.set_dx10_clamp(!mode.take(SHADERD_MODE_NO_DX10_CLAMP));
  mode.refuse_the_rest("info.mode");
}

}  // namespace

void check_flags(uint64_t flags, uint64_t last_flag, std::string_view name) {
  if (flags < 2 * last_flag) return;
  throw Error{ErrorCode::VersionMismatch,
              fmt::format("{} {:#x} has bits unknown to this library", name, flags)};
}

ClientOptions read_options(const shaderd_client_options* given) {
  const auto in = given != nullptr ? read_struct(given, "options") : shaderd_client_options{};
  check_flags(in.flags, SHADERD_CLIENT_NO_CACHE, "options.flags");
  const auto text = [](const char* string) { return std::string(string != nullptr ? string : ""); };

  ClientOptions options{.no_cache = has(in.flags, SHADERD_CLIENT_NO_CACHE),
                        .game = text(in.game),
                        .record_directory = os::path_of(text(in.record_directory))};
  check_limit("the length of options.game", options.game.size(), wire::kNameBytes);
  if (!is_utf8(options.game)) {
    throw Error{ErrorCode::InvalidRequest, "options.game is not UTF-8"};
  }
  // The program may change its directory before the next daemon is needed.
  LocalEndpoint& endpoint = options.endpoint.local;
  if (!text(in.socket_path).empty()) endpoint.socket = absolute(os::path_of(in.socket_path));
  endpoint.may_start = !has(in.flags, SHADERD_CLIENT_NO_START);
  endpoint.daemon.program = os::path_of(text(in.daemon_path));
  if (endpoint.daemon.program.has_parent_path()) endpoint.daemon.program = absolute(endpoint.daemon.program);
  for (auto* argument = in.daemon_arguments; argument != nullptr && *argument != nullptr; ++argument)
    endpoint.daemon.arguments.emplace_back(*argument);
  if (in.cache_bytes != 0) options.cache_bytes = in.cache_bytes;
  if (in.timeout_us != 0) options.timeout_us = in.timeout_us;
  return options;
}

v1::RecompileRequest read_host(const shaderd_shader_info* given) {
  const shaderd_shader_info info = read_struct(given, "info");
  v1::RecompileRequest request;
  if (info.target != nullptr) write(read_struct(info.target, "target"), *request.mutable_target());
  if (info.layout != nullptr) write_members(read_struct(info.layout, "layout"), *request.mutable_layout());
  if (info.next_stage_reads != nullptr) {
    wire::to_proto(linkage_of(read_struct(info.next_stage_reads, "next_stage_reads")),
                   *request.mutable_next_stage_reads());
  }
  Flags options(info.options);
  options.take_into(*request.mutable_analysis(), SHADERD_FLAGS_OF_AnalysisOptions(SHADERD_OPTION_));
  options.take_into(*request.mutable_options(), SHADERD_FLAGS_OF_CodeOptions(SHADERD_OPTION_));
  options.refuse_the_rest("info.options");
  write_members(info, *request.mutable_options());
  return request;
}

v1::RecompileRequest read_shader(const shaderd_shader_info* given) {
  v1::RecompileRequest request = read_host(given);
  const shaderd_shader_info info = read_struct(given, "info");
  write(info, *request.mutable_shader());
  check_limit("info.user_data_count", info.user_data_count, limits::kUserDataWords);
  request.mutable_user_data()->Resize(static_cast<int>(info.user_data_count), 0);
  request.set_user_data_base(info.user_data_base);
  write_stage(info, request);
  if (info.back_code_words != 0)
    write_code(info.back_code, info.back_code_words, "info.back_code",
               *request.mutable_back()->mutable_code());
  if (auto fault = wire::validate(request)) throw std::move(*fault);
  return request;
}

}  // namespace shaderd::library
