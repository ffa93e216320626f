#include "library/inputs.h"

#include <type_traits>

#include "common/limits.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "common/wire/validate.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {
namespace {

// A later field must not land in what is padding today, where old callers leave anything.
static_assert(std::has_unique_object_representations_v<shaderd_client_options>);
static_assert(std::has_unique_object_representations_v<shaderd_statistics>);
static_assert(std::has_unique_object_representations_v<shaderd_target>);
static_assert(std::has_unique_object_representations_v<shaderd_binding_layout>);
static_assert(std::has_unique_object_representations_v<shaderd_compute_state>);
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

void write(const shaderd_shader_info& info, v1::Shader& out) {
  check_flags(info.mode, SHADERD_MODE_FP16_OVERFLOW, "info.mode");
  check_limit("info.code_words", info.code_words, limits::kCodeBytes / sizeof(uint32_t));
  if (info.code == nullptr && info.code_words != 0)
    throw Error{ErrorCode::InvalidRequest, "info.code is NULL"};
  out.mutable_code()->Assign(info.code, info.code + info.code_words);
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
  if (info.compute != nullptr) write(read_struct(info.compute, "compute"), *request.mutable_compute());
  if (auto fault = wire::validate(request)) throw std::move(*fault);
  return request;
}

}  // namespace shaderd::library
