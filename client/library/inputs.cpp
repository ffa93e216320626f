#include "library/inputs.h"

#include <type_traits>

#include "common/limits.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "common/wire/stages.h"
#include "common/wire/validate.h"
#include "library/views.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {
namespace {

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

bool has(uint64_t flags, uint64_t flag) { return (flags & flag) != 0; }

void check_limit(std::string_view name, size_t value, size_t most) {
  if (value <= most) return;
  throw Error{ErrorCode::LimitExceeded, fmt::format("{} is {}; the limit is {}", name, value, most)};
}

void write(const shaderd_target& target, v1::Target& out) {
  // Features from a later release are harmless: a module need not use all that its host can do.
  for (int feature = 1; feature < static_cast<int>(Feature::End); ++feature) {
    if (has(target.features, SHADERD_FEATURE_BIT(feature)))
      out.add_features(static_cast<v1::Feature>(feature));
  }
  out.set_subgroup_size(target.subgroup_size);
  out.set_min_subgroup_size(target.min_subgroup_size);
  out.set_max_subgroup_size(target.max_subgroup_size);
  out.set_storage_buffer_alignment(target.storage_buffer_alignment);
  out.set_max_shared_bytes(target.max_shared_bytes);
  out.set_max_group_invocations(target.max_group_invocations);
  out.set_max_vertex_attributes(target.max_vertex_attributes);
  if (has(target.features, SHADERD_FEATURE_BIT(SHADERD_FEATURE_TESSELLATION_SHADER))) {
    v1::TessellationLimits& limits = *out.mutable_tessellation();
    limits.set_max_level(target.max_tessellation_level);
    limits.set_max_patch_size(target.max_tessellation_patch_size);
    limits.set_max_output_components(target.max_tessellation_output_components);
  }
  if (has(target.features, SHADERD_FEATURE_BIT(SHADERD_FEATURE_MESH_SHADER))) {
    v1::MeshLimits& limits = *out.mutable_mesh();
    limits.set_max_invocations(target.max_mesh_invocations);
    limits.set_max_shared_bytes(target.max_mesh_shared_bytes);
    limits.set_max_output_vertices(target.max_mesh_output_vertices);
    limits.set_max_output_primitives(target.max_mesh_output_primitives);
    limits.set_max_output_components(target.max_mesh_output_components);
    limits.set_max_output_bytes(target.max_mesh_output_bytes);
    limits.set_vertex_granularity(target.mesh_vertex_granularity);
    limits.set_primitive_granularity(target.mesh_primitive_granularity);
  }
}

void write(const shaderd_binding_layout& layout, v1::BindingLayout& out) {
  out.set_set(layout.set);
  out.set_first_binding(layout.first_binding);
  out.set_push_offset(layout.push_offset);
  out.set_push_size(layout.push_size);
}

void write(const shaderd_compute_state& compute, v1::ComputeState& out) {
  check_flags(compute.flags, SHADERD_COMPUTE_PARTIAL_GROUPS, "compute.flags");
  for (int axis = 0; axis < 3; ++axis) {
    out.add_group_size(std::max(compute.group_size[axis], 1U));
    out.add_group_id_enabled(has(compute.flags, SHADERD_COMPUTE_GROUP_ID_X << axis));
  }
  out.set_group_size_enabled(has(compute.flags, SHADERD_COMPUTE_GROUP_SIZE));
  out.set_partial_groups(has(compute.flags, SHADERD_COMPUTE_PARTIAL_GROUPS));
  out.set_lds_bytes(compute.lds_bytes);
}

void write(const shaderd_vertex_state& vertex, v1::VertexState& out) {
  check_flags(vertex.flags, SHADERD_VERTEX_ATTRIBUTE_TABLE, "vertex.flags");
  out.set_output_control(vertex.output_control);
  out.set_rectangles(has(vertex.flags, SHADERD_VERTEX_RECTANGLES));
  out.set_indirect(has(vertex.flags, SHADERD_VERTEX_INDIRECT));
  out.set_point_size(vertex.point_size);
  if (!has(vertex.flags, SHADERD_VERTEX_BUFFER_TABLE)) return;
  v1::VertexFetch& fetch = *out.mutable_fetch();
  fetch.set_buffer_table(vertex.buffer_table);
  if (has(vertex.flags, SHADERD_VERTEX_ATTRIBUTE_TABLE)) fetch.set_attribute_table(vertex.attribute_table);
}

void write(const shaderd_geometry_state& geometry, v1::GeometryState& out) {
  check_flags(geometry.flags, SHADERD_GEOMETRY_FORCE_MESH_SHADER, "geometry.flags");
  out.set_launch(static_cast<v1::GeometryState::Launch>(geometry.launch));
  out.set_topology(static_cast<v1::GeometryState::Topology>(geometry.topology));
  out.set_output(static_cast<v1::GeometryState::Output>(geometry.output));
  out.set_primitive_restart(has(geometry.flags, SHADERD_GEOMETRY_PRIMITIVE_RESTART));
  out.set_last_vertex_provokes(has(geometry.flags, SHADERD_GEOMETRY_LAST_VERTEX_PROVOKES));
  out.set_ignores_primitive_id(has(geometry.flags, SHADERD_GEOMETRY_IGNORES_PRIMITIVE_ID));
  out.set_force_mesh_shader(has(geometry.flags, SHADERD_GEOMETRY_FORCE_MESH_SHADER));
  out.set_vertices_per_group(geometry.vertices_per_group);
  out.set_primitives_per_group(geometry.primitives_per_group);
  out.set_invocations(geometry.invocations);
  out.set_amplification(geometry.amplification);
  out.set_max_output_vertices(geometry.max_output_vertices);
  out.set_max_output_primitives(geometry.max_output_primitives);
  out.set_item_size(geometry.item_size);
  out.set_lds_bytes(geometry.lds_bytes);
}

void write(const shaderd_tessellator& tessellator, v1::Tessellator& out) {
  out.set_domain(static_cast<v1::Tessellator::Domain>(tessellator.domain));
  out.set_partitioning(static_cast<v1::Tessellator::Partitioning>(tessellator.partitioning));
  out.set_topology(static_cast<v1::Tessellator::Topology>(tessellator.topology));
  out.set_min_level(tessellator.min_level);
  out.set_max_level(tessellator.max_level);
}

void write(const shaderd_hull_state& hull, v1::HullState& out) {
  out.set_input_control_points(hull.input_control_points);
  out.set_output_control_points(hull.output_control_points);
  out.set_patches_per_group(hull.patches_per_group);
  out.set_lds_bytes(hull.lds_bytes);
  out.set_off_chip_bytes(hull.off_chip_bytes);
}

void write(const shaderd_pixel_state& pixel, v1::PixelState& out) {
  check_flags(pixel.flags, SHADERD_PIXEL_POSITION_AT_SAMPLE, "pixel.flags");
  check_limit("pixel.input_count", pixel.input_count, std::size(pixel.inputs));
  out.set_input_addr(pixel.input_addr);
  out.set_input_ena(pixel.input_ena);
  for (const uint32_t control : std::span(pixel.inputs, pixel.input_count))
    out.add_inputs()->set_control(control);
  out.set_color_format(pixel.color_format);
  if (has(pixel.flags, SHADERD_PIXEL_SHADER_CONTROL)) out.set_shader_control(pixel.shader_control);
  for (const shaderd_color_target& target : pixel.targets) {
    v1::ColorTarget& added = *out.add_targets();
    added.set_numbers(static_cast<v1::ColorTarget::Numbers>(target.number_class));
    added.set_skipped_locations(target.skipped_locations);
    const std::span channels(target.channels);
    if (std::any_of(channels.begin(), channels.end(), [](uint8_t channel) { return channel != 0; }))
      added.mutable_channels()->Assign(channels.begin(), channels.end());
  }
  out.set_front_face_all_bits(has(pixel.flags, SHADERD_PIXEL_FRONT_FACE_ALL_BITS));
  out.set_dual_source(has(pixel.flags, SHADERD_PIXEL_DUAL_SOURCE));
  out.set_per_sample(has(pixel.flags, SHADERD_PIXEL_PER_SAMPLE));
  out.set_position_at_sample(has(pixel.flags, SHADERD_PIXEL_POSITION_AT_SAMPLE));
  out.set_primitive(static_cast<v1::PixelState::Primitive>(pixel.primitive));
  out.set_vertex_clip_distances(pixel.vertex_clip_distances);
  out.set_vertex_cull_distances(pixel.vertex_cull_distances);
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
    write(read_struct(info.hull, "hull"), *out.mutable_hull());
    write(read_struct(info.tessellator, "tessellator"), *out.mutable_hull()->mutable_tessellator());
    write(vertex, *out.mutable_hull()->mutable_local());
  } else if (info.tessellator) {
    write(read_struct(info.tessellator, "tessellator"), *out.mutable_domain()->mutable_tessellator());
    write(vertex, *out.mutable_domain()->mutable_vertex());
  } else {
    write(vertex, *out.mutable_vertex());
  }
}

void write_code(const uint32_t* code, size_t words, std::string_view name,
                google::protobuf::RepeatedField<uint32_t>& out) {
  check_limit(fmt::format("{}_words", name), words, limits::kCodeBytes / sizeof(uint32_t));
  if (code == nullptr && words != 0) throw Error{ErrorCode::InvalidRequest, fmt::format("{} is NULL", name)};
  out.Assign(code, code + words);
}

void write(const shaderd_shader_info& info, v1::Shader& out) {
  check_flags(info.mode, SHADERD_MODE_FP16_OVERFLOW, "info.mode");
  write_code(info.code, info.code_words, "info.code", *out.mutable_code());
  out.set_chip(static_cast<v1::Chip>(info.chip));
  out.set_first_shared_vgpr(info.first_shared_vgpr);
  out.set_wave_size(info.wave_size);
  out.set_scratch_bytes(info.scratch_bytes);
  if (has(info.mode, SHADERD_MODE_FLOAT_MODE)) out.set_float_mode(info.float_mode);
  out.set_dx10_clamp(!has(info.mode, SHADERD_MODE_NO_DX10_CLAMP));
  out.set_ieee_mode(has(info.mode, SHADERD_MODE_IEEE));
  out.set_fp16_overflow(has(info.mode, SHADERD_MODE_FP16_OVERFLOW));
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
                        .record_directory = text(in.record_directory)};
  check_limit("the length of options.game", options.game.size(), wire::kNameBytes);
  if (!google::protobuf::internal::IsStructurallyValidUTF8(options.game)) {
    throw Error{ErrorCode::InvalidRequest, "options.game is not UTF-8"};
  }
  // The program may change its directory before the next daemon is needed.
  if (!text(in.socket_path).empty()) options.endpoint.socket = std::filesystem::absolute(in.socket_path);
  if (!has(in.flags, SHADERD_CLIENT_NO_START)) {
    DaemonCommand command{text(in.daemon_path), {}};
    if (command.program.has_parent_path()) command.program = absolute(command.program);
    for (auto* argument = in.daemon_arguments; argument != nullptr && *argument != nullptr; ++argument) {
      command.arguments.emplace_back(*argument);
    }
    options.endpoint.start = std::move(command);
  }
  if (in.cache_bytes != 0) options.cache_bytes = in.cache_bytes;
  if (in.timeout_us != 0) options.timeout_us = in.timeout_us;
  return options;
}

v1::RecompileRequest read_host(const shaderd_shader_info* given) {
  const shaderd_shader_info info = read_struct(given, "info");
  check_flags(info.options, SHADERD_OPTION_VARIABLE_TABLES, "info.options");
  v1::RecompileRequest request;
  if (info.target != nullptr) write(read_struct(info.target, "target"), *request.mutable_target());
  if (info.layout != nullptr) write(read_struct(info.layout, "layout"), *request.mutable_layout());
  if (info.next_stage_reads != nullptr) {
    wire::to_proto(linkage_of(read_struct(info.next_stage_reads, "next_stage_reads")),
                   *request.mutable_next_stage_reads());
  }
  v1::CodeOptions& options = *request.mutable_options();
  options.set_skip_validation(has(info.options, SHADERD_OPTION_SKIP_VALIDATION));
  options.set_optimise(has(info.options, SHADERD_OPTION_OPTIMISE));
  options.set_fast_math(has(info.options, SHADERD_OPTION_FAST_MATH));
  options.set_force_full_wave(has(info.options, SHADERD_OPTION_FORCE_FULL_WAVE));
  return request;
}

v1::RecompileRequest read_shader(const shaderd_shader_info* given) {
  v1::RecompileRequest request = read_host(given);
  const shaderd_shader_info info = read_struct(given, "info");
  write(info, *request.mutable_shader());
  check_limit("info.user_data_count", info.user_data_count, limits::kUserDataWords);
  request.mutable_user_data()->Resize(static_cast<int>(info.user_data_count), 0);
  request.set_user_data_base(info.user_data_base);
  request.mutable_analysis()->set_keep_constant_loads(has(info.options, SHADERD_OPTION_KEEP_CONSTANT_LOADS));
  request.mutable_analysis()->set_variable_tables(has(info.options, SHADERD_OPTION_VARIABLE_TABLES));
  write_stage(info, request);
  if (info.back_code_words != 0)
    write_code(info.back_code, info.back_code_words, "info.back_code",
               *request.mutable_back()->mutable_code());
  if (auto fault = wire::validate(request)) throw std::move(*fault);
  return request;
}

}  // namespace shaderd::library
