#include "library/recorder.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "common/os/files.h"
#include "common/wire/glsl.h"
#include "common/wire/keys.h"
#include "common/wire/runtime.h"
#include "shaderd/v1/case.pb.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::library {
namespace {

// Whether the response says something about the shader, not about the call.
bool is_verdict(v1::ErrorCode code) {
  switch (code) {
  case v1::ERROR_CODE_MISSING_MEMORY:
  case v1::ERROR_CODE_DEADLINE_EXCEEDED:
  case v1::ERROR_CODE_CANCELLED:
  case v1::ERROR_CODE_QUEUE_FULL:
  case v1::ERROR_CODE_UNAVAILABLE:
  case v1::ERROR_CODE_VERSION_MISMATCH: return false;
  default: return true;
  }
}

std::string_view bytes_of_words(const auto& words) {
  return wire::bytes_of({words.data(), static_cast<size_t>(words.size())});
}

uint64_t hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// One shader's variants sort together.
std::string name_of(const v1::RecompileRequest& request, const v1::RecompileResponse& response) {
  const std::string plan_key = wire::plan_key(request);
  const std::string host_key = wire::host_key(request);
  const wire::VariantKey variant{plan_key, response.plan(), bytes_of_words(response.specialisation()),
                                 host_key};
  return fmt::format("{:016x}-{:016x}", hash(bytes_of_words(request.shader().code())),
                     hash(variant.encode()));
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& directory) : directory_(absolute(directory)) {
  if (create_directories(directory_)) permissions(directory_, std::filesystem::perms::owner_all);
}

void Recorder::record(const v1::RecompileRequest& request, const v1::RecompileResponse& response) {
  if (!is_verdict(response.error().code())) return;
  save(name_of(request, response), [&](v1::Case& test) {
    test.set_about(response.has_error() ? "Recorded from a draw that failed: " + response.error().message()
                                        : "Recorded from a draw");
    v1::RecompileRequest& copy = *test.add_requests() = request;
    test.mutable_memory()->Swap(copy.mutable_memory());
    copy.clear_unmapped();
    copy.clear_call();
  });
}

void Recorder::record(const v1::GlslRequest& request, const v1::GlslResponse& response) {
  if (!is_verdict(response.error().code())) return;
  const std::string key = wire::glsl_key(request);
  save(fmt::format("glsl-{:016x}", hash(key)), [&](v1::Case& test) {
    test.set_about(response.has_error() ? "Recorded from a job that failed: " + response.error().message()
                                        : "Recorded from a job");
    test.add_glsl()->ParseFromString(key);
  });
}

void Recorder::save(const std::string& name, const std::function<void(v1::Case&)>& fill) {
  const std::filesystem::path path = directory_ / (name + ".json");
  if (std::error_code ignored; exists(path, ignored)) return;
  v1::Case test;
  test.set_name(name);
  fill(test);
  ++(os::replace_file(path, wire::to_json(test) + '\n') ? recorded_ : failures_);
}

}  // namespace shaderd::library
