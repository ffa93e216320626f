// The C interface. Nothing thrown gets past this file.

#include <cstring>

#include "library/guard.h"
#include "library/handles.h"
#include "library/inputs.h"
#include "shaderd/shaderd.h"
#include "shaderd/v1/result.pb.h"

namespace {

using namespace shaderd;
using namespace shaderd::library;

constexpr shaderd_error kOutOfMemory{SHADERD_ERROR_INTERNAL, "out of memory", ""};
constexpr shaderd_error kNoResolver{SHADERD_ERROR_INVALID_REQUEST, "resolver is NULL", ""};
constexpr shaderd_result kOutOfMemoryResult{kOutOfMemory.status, SHADERD_SOURCE_CLIENT, &kOutOfMemory};
constexpr shaderd_result kNoResolverResult{kNoResolver.status, SHADERD_SOURCE_CLIENT, &kNoResolver};

void report(const Result<uint32_t>& loaded, uint32_t* count) {
  if (count != nullptr) *count = loaded ? *loaded : 0;
  if (!loaded) throw Error(loaded.error());
}

const shaderd_result& resolve(Resolver& resolver, shaderd_shader* shader, const shaderd_draw* draw) {
  shaderd_draw copy;
  // A copy takes a third as long as a warm draw, and DrawMemory can tell whether the last field is there.
  if (draw == nullptr || (draw->struct_size != sizeof *draw &&
                          draw->struct_size != offsetof(shaderd_draw, try_read))) [[unlikely]] {
    copy = read_struct(draw, "draw");
    draw = &copy;
  }
  if (draw->flags >= 2 * SHADERD_DRAW_WARM_UP || draw->reserved != 0) [[unlikely]] {
    return resolver.fail({ErrorCode::VersionMismatch, "draw sets a flag or field unknown to this library"});
  }
  return resolver.resolve(required(shader, "shader"), *draw);
}

}  // namespace

const char* shaderd_version() { return SHADERD_VERSION; }

const char* shaderd_status_name(shaderd_status status) {
  if (status == SHADERD_OK) return "ok";
  if (status == SHADERD_PENDING) return "pending";
  if (status == SHADERD_NOT_CURRENT) return "not_current";
  if (!v1::ErrorCode_IsValid(status)) return "unknown";
  return name_of(static_cast<ErrorCode>(status));
}

void shaderd_error_free(shaderd_error* error) { delete static_cast<ErrorView*>(error); }

shaderd_error* shaderd_error_create(shaderd_status status, const char* message) {
  shaderd_error* error = nullptr;
  guarded(&error, [&] { throw Error{static_cast<ErrorCode>(status), &required(message, "message")}; });
  return error;
}

shaderd_status shaderd_client_create(const shaderd_client_options* options, shaderd_client** client,
                                     shaderd_error** error) {
  return guarded(error, [&] {
    required(client, "client") = nullptr;
    *client = new shaderd_client{std::make_shared<Client>(read_options(options))};
  });
}

void shaderd_client_destroy(shaderd_client* client) { delete client; }

shaderd_status shaderd_client_connect(shaderd_client* client, uint64_t timeout_us, shaderd_error** error) {
  return guarded(error, [&] {
    Client& shared = *required(client, "client").shared;
    if (auto failure = shared.connection().connect(shared.deadline(timeout_us))) throw std::move(*failure);
  });
}

shaderd_status shaderd_client_preload(shaderd_client* client, const shaderd_shader_info* like,
                                      uint64_t timeout_us, uint32_t* variant_count, shaderd_error** error) {
  return guarded(error, [&] {
    Client& shared = *required(client, "client").shared;
    const v1::RecompileRequest host = like != nullptr ? read_host(like) : v1::RecompileRequest();
    report(shared.preload(host, shared.deadline(timeout_us)), variant_count);
  });
}

shaderd_status shaderd_client_statistics(shaderd_client* client, shaderd_statistics* statistics) {
  return guarded(nullptr, [&] {
    Client& shared = *required(client, "client").shared;
    const uint32_t size = required(statistics, "statistics").struct_size;
    if (size < sizeof size) throw Error{ErrorCode::InvalidRequest};
    const CacheCounters cache = shared.cache().counters();
    const Recorder* recorder = shared.recorder();
    const shaderd_statistics all{.struct_size = size,
                                 .connected = shared.connection().local()->connected(),
                                 .turnovers = cache.turnovers,
                                 .hits = cache.hits,
                                 .misses = cache.misses,
                                 .inserts = cache.inserts,
                                 .evictions = cache.evictions,
                                 .oversize = cache.oversize,
                                 .bytes = cache.bytes,
                                 .recorded_cases = recorder != nullptr ? recorder->recorded() : 0,
                                 .recording_failures = recorder != nullptr ? recorder->failures() : 0,
                                 .in_background = shared.in_background()};
    std::memcpy(statistics, &all, std::min<size_t>(size, sizeof all));
  });
}

shaderd_status shaderd_shader_register(shaderd_client* client, const shaderd_shader_info* info,
                                       shaderd_shader** shader, shaderd_error** error) {
  return guarded(error, [&] {
    required(shader, "shader") = nullptr;
    *shader = new shaderd_shader(required(client, "client").shared, read_shader(info));
  });
}

void shaderd_shader_release(shaderd_shader* shader) { delete shader; }

shaderd_status shaderd_shader_preload(shaderd_shader* shader, uint64_t timeout_us, uint32_t* variant_count,
                                      shaderd_error** error) {
  return guarded(error, [&] { report(required(shader, "shader").preload(timeout_us), variant_count); });
}

shaderd_status shaderd_shader_prepare(shaderd_shader* shader, shaderd_error** error) {
  return guarded(error, [&] { required(shader, "shader").prepare(); });
}

shaderd_shader* shaderd_client_next_compiled(shaderd_client* client, uint64_t wait_us) {
  if (client == nullptr) return nullptr;
  // A child that is forked during the wait must not destroy what is waited on.
  const std::shared_ptr<Client> held = client->shared;
  return static_cast<shaderd_shader*>(held->completions().take(deadline_after(wait_us)));
}

void shaderd_shader_cancel(shaderd_shader* shader) {
  if (shader != nullptr) shader->cancel();
}

shaderd_status shaderd_resolver_create(shaderd_client* client, shaderd_resolver** resolver,
                                       shaderd_error** error) {
  return guarded(error, [&] {
    required(resolver, "resolver") = nullptr;
    *resolver = new shaderd_resolver(required(client, "client").shared);
  });
}

void shaderd_resolver_destroy(shaderd_resolver* resolver) { delete resolver; }

const shaderd_result* shaderd_resolve(shaderd_resolver* resolver, shaderd_shader* shader,
                                      const shaderd_draw* draw) try {
  if (resolver == nullptr) return &kNoResolverResult;
  try {
    return &resolve(*resolver, shader, draw);
  } catch (...) {
    return &resolver->fail(current_error());
  }
} catch (const std::bad_alloc&) {
  return &kOutOfMemoryResult;
}
