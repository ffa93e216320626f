// The C interface for GLSL. Nothing thrown gets past this file.

#include <span>

#include "common/limits.h"
#include "common/wire/glsl.h"
#include "library/glsl_job.h"
#include "library/guard.h"
#include "library/handles.h"
#include "library/inputs.h"

struct shaderd_glsl_job {
  std::shared_ptr<shaderd::library::Client> client;
  std::shared_ptr<shaderd::library::GlslJob> job;
};

namespace {

using namespace shaderd;
using namespace shaderd::library;

static_assert(SHADERD_GLSL_PRIORITY_WARM_UP == int{v1::PRIORITY_WARM_UP});

constexpr shaderd_error kBadWait{SHADERD_ERROR_INVALID_REQUEST, "job is NULL, or a flag is unknown", ""};
constexpr shaderd_glsl_result kBadWaitResult{kBadWait.status, SHADERD_SOURCE_CLIENT, &kBadWait, ""};

template <typename T>
std::span<const T> items_of(const T* items, size_t count, const char* name) {
  return {count != 0 ? &required(items, name) : items, count};
}

void read_settings(shaderd_glsl_settings given, const char* name, wire::Repeated<v1::GlslSetting>& out) {
  for (const shaderd_glsl_setting& setting : items_of(given.items, given.count, name)) {
    v1::GlslSetting& copy = *out.Add();
    copy.set_name(&required(setting.name, "a setting's name"));
    copy.set_value(setting.value);
  }
}

void read_names(shaderd_glsl_names given, const char* name, wire::Repeated<std::string>& out) {
  for (const char* each : items_of(given.items, given.count, name)) out.Add(&required(each, "a name"));
}

template <typename Struct>
shaderd_glsl_job* start_job(const std::shared_ptr<Client>& client, v1::GlslRequest request,
                            const Struct& given, GlslJob::Jobs parents) {
  if (given.priority > SHADERD_GLSL_PRIORITY_WARM_UP || given.reserved != 0)
    throw Error{ErrorCode::VersionMismatch,
                "the priority, or a field that is set, is unknown to this library"};
  client->fill(*request.mutable_call());
  request.mutable_call()->set_priority(static_cast<v1::Priority>(given.priority));
  if (auto invalid = wire::validate(request)) throw std::move(*invalid);
  const auto job = std::make_shared<GlslJob>(*client, std::move(request), std::move(parents));
  job->start();
  return new shaderd_glsl_job{client, job};
}

// Gives the request the stages' sources and limits.
GlslJob::Jobs read_stages(const shaderd_glsl_program& program, const Client& client,
                          v1::GlslRequest& request) {
  const auto limits_key = [](const v1::GlslRequest& each) {
    v1::GlslRequest only_limits;
    *only_limits.mutable_limits() = each.limits();
    return wire::glsl_key(std::move(only_limits));
  };
  GlslJob::Jobs stages;
  for (const shaderd_glsl_job* handle : items_of(program.stages, program.stage_count, "program.stages")) {
    const v1::GlslRequest& stage = required(handle, "a stage").job->request();
    if (!stage.has_compile() || handle->client.get() != &client)
      throw Error{ErrorCode::InvalidRequest, "a stage is not a job from shaderd_glsl_compile on this client"};
    if (stages.empty()) *request.mutable_limits() = stage.limits();
    if (limits_key(stage) != limits_key(request))
      throw Error{ErrorCode::InvalidRequest, "the stages' limits differ"};
    *request.mutable_link()->add_sources() = stage.compile();
    stages.push_back(handle->job);
  }
  return stages;
}

}  // namespace

shaderd_status shaderd_glsl_compile(shaderd_client* client, const shaderd_glsl_source* source,
                                    shaderd_glsl_job** job, shaderd_error** error) {
  return guarded(error, [&] {
    required(job, "job") = nullptr;
    const shaderd_glsl_source given = read_struct(source, "source");
    const char* text = &required(given.text, "source.text");
    const size_t length = given.length != 0 ? given.length : std::strlen(text);
    if (length > limits::kCodeBytes) {
      throw Error{ErrorCode::LimitExceeded,
                  fmt::format("source.text has {} bytes; the limit is {}", length, limits::kCodeBytes)};
    }
    v1::GlslRequest request;
    request.mutable_compile()->set_stage(static_cast<v1::GlslStage>(given.stage));
    request.mutable_compile()->set_text(text, length);
    read_settings(given.limits, "source.limits", *request.mutable_limits());
    *job = start_job(required(client, "client").shared, std::move(request), given, {});
  });
}

shaderd_status shaderd_glsl_link(shaderd_client* client, const shaderd_glsl_program* program,
                                 shaderd_glsl_job** job, shaderd_error** error) {
  return guarded(error, [&] {
    required(job, "job") = nullptr;
    const shaderd_glsl_program given = read_struct(program, "program");
    check_flags(given.flags, SHADERD_GLSL_OPTIMISE, "program.flags");
    v1::GlslRequest request;
    v1::GlslProgram& link = *request.mutable_link();
    GlslJob::Jobs stages = read_stages(given, *required(client, "client").shared, request);
    read_settings(given.attribute_locations, "program.attribute_locations",
                  *link.mutable_attribute_locations());
    read_settings(given.output_locations, "program.output_locations", *link.mutable_output_locations());
    read_settings(given.output_indices, "program.output_indices", *link.mutable_output_indices());
    read_settings(given.uniform_locations, "program.uniform_locations", *link.mutable_uniform_locations());
    read_names(given.feedback_varyings, "program.feedback_varyings", *link.mutable_feedback_varyings());
    link.set_separate_feedback((given.flags & SHADERD_GLSL_SEPARATE_FEEDBACK) != 0);
    link.set_separable((given.flags & SHADERD_GLSL_SEPARABLE) != 0);
    link.set_remap_depth((given.flags & SHADERD_GLSL_REMAP_DEPTH) != 0);
    link.set_optimise((given.flags & SHADERD_GLSL_OPTIMISE) != 0);
    link.set_set(given.set);
    link.set_first_binding(given.first_binding);
    *job = start_job(client->shared, std::move(request), given, std::move(stages));
  });
}

shaderd_status shaderd_glsl_essl(shaderd_glsl_job* link, const shaderd_essl_target* target,
                                 shaderd_glsl_job** job, shaderd_error** error) {
  return guarded(error, [&] {
    required(job, "job") = nullptr;
    const shaderd_essl_target given = read_struct(target, "target");
    v1::GlslRequest request = required(link, "link").job->request();
    if (!request.has_link() || request.has_essl())
      throw Error{ErrorCode::InvalidRequest, "link is not a job from shaderd_glsl_link"};
    if (given.reserved2 != 0)
      throw Error{ErrorCode::VersionMismatch, "target sets a field unknown to this library"};
    v1::EsslTarget& essl = *request.mutable_essl();
    essl.set_version(given.version);
    essl.set_primitive_vertices(given.primitive_vertices);
    read_names(given.extensions, "target.extensions", *essl.mutable_extensions());
    read_settings(given.image_formats, "target.image_formats", *essl.mutable_image_formats());
    *job = start_job(link->client, std::move(request), given, {link->job});
  });
}

void shaderd_glsl_cancel(shaderd_glsl_job* job) {
  if (job != nullptr) guarded(nullptr, [&] { job->job->cancel(); });
}

void shaderd_glsl_release(shaderd_glsl_job* job) {
  if (job != nullptr) guarded(nullptr, [&] { job->job->abandon(); });
  delete job;
}

const shaderd_glsl_result* shaderd_glsl_wait(shaderd_glsl_job* job, uint32_t flags, uint64_t timeout_us) {
  if (job == nullptr || flags >= 2 * SHADERD_GLSL_REFLECTION_ONLY) return &kBadWaitResult;
  return &job->job->wait(flags, timeout_us);
}
