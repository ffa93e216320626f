#include "cli/session.h"

#include <xxhash.h>
#include <bit>

#include <thread>

#include "cli/json.h"
#include "cli/remote.h"
#include "common/named_targets.h"
#include "common/wire/convert.h"
#include "common/wire/glsl.h"
#include "common/wire/validate.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::cli {
namespace {

constexpr std::chrono::milliseconds kQueueFullPause{20};

library::ClientOptions options_of(const DaemonFlags& flags) {
  library::ClientOptions options{
      .endpoint = {{.socket = flags.socket, .may_start = flags.may_start && flags.socket.empty()}},
      .no_cache = flags.no_cache,
      .timeout_us = static_cast<uint64_t>(flags.timeout_seconds * 1e6),
      .record_directory = flags.record_directory};
  if (!flags.address.empty()) {
    const auto read = [](const std::filesystem::path& path) { return value_or_exit(cases::read_file(path)); };
    options.endpoint.remote =
        transport_to({flags.address, read(flags.tls_ca), read(flags.tls_cert), read(flags.tls_key)});
  }
  return options;
}

bool read_case_memory(void* memory, uint64_t address, void* out, size_t size) {
  const std::span bytes(static_cast<std::byte*>(out), size);
  return static_cast<wire::SnapshotMemory*>(memory)->read(address, bytes) == ReadStatus::Ok;
}

// Makes a call of either kind, and notes what their responses have in common.
template <typename Response>
void ask(const std::function<void()>& call, const Response& response, Compilation& compiled) {
  // A busy daemon is no fault of the case.
  for (call(); response.error().code() == v1::ERROR_CODE_QUEUE_FULL; call())
    std::this_thread::sleep_for(kQueueFullPause);
  if (const auto* level = v1::CacheLevel_descriptor()->FindValueByNumber(response.cache())) {
    compiled.cache = word_for(*level);
  }
  compiled.build_id = response.build_id();
  compiled.compile_us = response.compile_us();
  compiled.tools_us = response.tools_us();
  compiled.warnings.assign(response.warnings().begin(), response.warnings().end());
}

std::string content_id_of(const v1::GlslResponse& response) {
  std::string content = response.reflection().SerializeAsString();
  for (const v1::GlslModule& module : response.modules()) module.AppendToString(&content);
  for (const v1::EsslSource& source : response.essl()) source.AppendToString(&content);
  return std::to_string(XXH3_64bits(content.data(), content.size()));
}

}  // namespace

Session::Session(const DaemonFlags& flags) : client_(std::make_shared<library::Client>(options_of(flags))) {
  if (const auto error = connection().connect(deadline())) throw Fatal(Exit::NoDaemon, error->message);
}

RequestReport Session::recompile(v1::RecompileRequest request, v1::RecompileResponse& response,
                                 bool with_resources) const {
  RequestReport report{.compilation =
                           Compilation{.code_words = static_cast<uint64_t>(request.shader().code_size()) +
                                                     request.back().code_size()}};
  client_->fill(*request.mutable_call());
  if (const auto fault = wire::validate(request)) {
    report.verdict = *fault;
    return report;
  }

  Compilation& compiled = *report.compilation;
  const library::Deadline limit = deadline();
  ask([&] { connection().recompile(request, response, limit, {.with_resources = with_resources}); }, response,
      compiled);
  if (response.has_error()) {
    report.verdict = wire::from_proto(response.error());
  } else if (const auto fault = wire::validate(response.variant())) {
    report.verdict = *fault;
  } else {
    compiled.spirv_words = response.variant().spirv_size();
    for (const v1::Module& module : response.variant().further_modules())
      compiled.spirv_words += module.spirv_size();
    compiled.content_id = std::to_string(response.variant().content_id());
    for (const auto& approximation : response.variant().approximations()) {
      compiled.approximations.push_back(approximation.name());
    }
  }
  return report;
}

RequestReport Session::compile(v1::GlslRequest request, v1::GlslResponse& response) const {
  RequestReport report{.compilation = Compilation()};
  client_->fill(*request.mutable_call());
  if (const auto fault = wire::validate(request)) {
    report.verdict = *fault;
    return report;
  }

  Compilation& compiled = *report.compilation;
  const library::Deadline limit = deadline();
  ask([&] { connection().compile_glsl(request, response, limit); }, response, compiled);
  if (const auto fault = wire::validate(response)) {
    report.verdict = *fault;
    response.Clear();
  } else if (response.has_error()) {
    report.verdict = wire::from_proto(response.error());
  } else {
    for (const v1::GlslModule& module : response.modules()) compiled.spirv_words += module.spirv_size();
    compiled.content_id = content_id_of(response);
  }
  return report;
}

void Session::compile_glsl(const v1::Case& test, const RequestFlags& flags, CaseReport& report) const {
  for (v1::GlslRequest request : test.glsl()) {
    request.clear_call();
    if (flags.optimise && request.has_link()) request.mutable_link()->set_optimise(true);
    v1::GlslResponse response;
    report.add(compile(std::move(request), response));
  }
}

v1::RecompileRequest with_flags(v1::RecompileRequest request, const RequestFlags& flags) {
  request.clear_call();
  if (flags.optimise) request.mutable_options()->set_optimise(true);
  if (flags.skip_validation) request.mutable_options()->set_skip_validation(true);
  if (flags.fast_math) request.mutable_options()->set_fast_math(true);
  if (flags.force_full_wave) request.mutable_options()->set_force_full_wave(true);
  if (flags.keep_constant_loads) request.mutable_analysis()->set_keep_constant_loads(true);
  if (flags.debug_info) request.mutable_analysis()->set_debug_info(true);
  if (flags.loop_limit != 0) request.mutable_options()->set_loop_limit(flags.loop_limit);
  if (!flags.target.empty()) wire::to_proto(named_targets().at(flags.target), *request.mutable_target());
  if (flags.verify_ir) request.mutable_call()->set_verify_ir(true);
  return request;
}

CaseDraw::CaseDraw(const Session& session, v1::RecompileRequest request)
    : request_(std::move(request)),
      memory_(request_),
      shader_(session.client(), request_),
      resolver_(session.client()) {
  const DrawInputs inputs = wire::draw_inputs(request_);
  const auto [x, y, z] = inputs.dispatch_threads;
  draw_ = {.struct_size = sizeof draw_,
           .user_data = inputs.user_data.data(),
           .code_address = inputs.code_address,
           .read = read_case_memory,
           .read_context = &memory_,
           .dispatch_threads = {x, y, z},
           .range = std::bit_cast<shaderd_draw_range>(inputs.range),
           .back_code_address = inputs.back_address,
           .user_data_address = inputs.user_data_address,
           .back_user_data = inputs.back_user_data.data(),
           .back_user_data_count = inputs.back_user_data.size(),
           .table_misses = inputs.table_misses.data(),
           .table_miss_count = inputs.table_misses.size(),
           .indirect = std::bit_cast<shaderd_indirect_draws>(inputs.indirect)};
}

Verdict verdict_of(const shaderd_result& result) {
  if (result.error == nullptr) return {};
  const shaderd_error& error = *result.error;
  return Error{.code = static_cast<ErrorCode>(error.status),
               .message = error.message,
               .pass = error.pass,
               .offset = error.has_offset ? std::optional(error.offset) : std::nullopt,
               .words = {error.words, error.words + error.word_count},
               .address = error.has_address ? std::optional(error.address) : std::nullopt};
}

}  // namespace shaderd::cli
