#include "library/client.h"

#include <unordered_set>

#include "common/plan.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/protocol.h"
#include "common/wire/validate.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

static_assert(SHADERD_SOURCE_DAEMON_MEMORY == int{v1::CACHE_LEVEL_MEMORY});
static_assert(SHADERD_SOURCE_DAEMON_DISK == int{v1::CACHE_LEVEL_DISK});

Result<Answer> check(const v1::RecompileResponse& response) {
  Answer answer{.source = static_cast<uint32_t>(response.cache())};
  if (!response.plan().empty()) {
    Result<Plan> parsed = parse_plan(response.plan());
    if (!parsed) return bad_response(parsed.error().message);
    const auto plan = std::make_shared<KnownPlan>();
    plan->bytes = response.plan();
    plan->plan = std::move(*parsed);
    answer.plan = plan;
  }

  const auto outcome = std::make_shared<Outcome>();
  outcome->specialisation.assign(response.specialisation().begin(), response.specialisation().end());
  if (response.has_error()) {
    outcome->error.emplace(wire::from_proto(response.error()));
  } else {
    if (!response.has_variant() || !answer.plan) return bad_response("it lacks a variant or its plan");
    const v1::Variant& variant = response.variant();
    if (const auto fault = wire::validate(variant)) return bad_response(fault->message);
    outcome->variant.emplace(wire::from_proto(variant), variant.content_id());
  }
  answer.outcome = outcome;
  return answer;
}

}  // namespace

Answer answer_of(Error error) {
  const auto outcome = std::make_shared<Outcome>();
  outcome->error.emplace(std::move(error));
  return {.outcome = outcome};
}

Client::Client(ClientOptions options)
    : options_(std::move(options)),
      cache_(options_.no_cache ? 0 : options_.cache_bytes),
      recorder_(options_.record_directory.empty() ? nullptr
                                                  : std::make_unique<Recorder>(options_.record_directory)),
      connection_(options_.endpoint, [this](std::string_view build) { cache_.use_build(build); }) {}

Deadline Client::deadline(uint64_t timeout_us) const {
  return deadline_after(timeout_us != 0 ? timeout_us : options_.timeout_us);
}

void Client::fill(v1::CallOptions& call) const {
  call.set_no_cache(options_.no_cache);
  // Its lines must count as one client.
  if (!options_.endpoint.remote) call.set_client("process " + std::to_string(os::process_id()));
  call.set_game(options_.game);
  call.set_plan_format(kPlanFormat);
}

std::string Client::key_of(const v1::RecompileRequest& request) {
  return wire::VariantKey{wire::plan_key(request), {}, {}, wire::host_key(request)}.encode();
}

Answer Client::accept(const Cache::Handle& shader, const v1::RecompileResponse& response) {
  Result<Answer> checked = check(response);
  if (!checked) return answer_of(checked.error());
  Answer& answer = *checked;
  const v1::Reuse reusable = answer.plan ? v1::REUSE_VARIANT_KEY : v1::REUSE_PLAN_KEY;
  if (response.reuse() == reusable) {
    answer.outcome_cached = cache_.insert(shader, response.build_id(), answer.plan, answer.outcome);
  }
  if (answer.plan) {
    answer.plan_cached =
        answer.outcome_cached || cache_.insert(shader, response.build_id(), answer.plan, nullptr);
  }
  return answer;
}

Result<uint32_t> Client::preload(const v1::RecompileRequest& like, Deadline deadline) {
  std::unordered_set<size_t> loaded;
  const auto count = [&](const Answer& answer, std::string_view reply) {
    if (answer.outcome_cached) loaded.insert(std::hash<std::string_view>()(reply));
  };
  if (auto failure = preload(like, deadline, {count})) return *failure;
  return static_cast<uint32_t>(loaded.size());
}

std::optional<Error> Client::preload(const v1::RecompileRequest& like, Deadline deadline,
                                     const Preloaded& preloaded) {
  if (options_.no_cache) return std::nullopt;
  v1::PreloadRequest request;
  request.set_game(options_.game);
  *request.mutable_like() = like;
  request.set_catalogue(preloaded.pipeline != nullptr);
  return connection_.call(
      {wire::Method::Preload, Connection::serialised(request), deadline}, [&](std::string_view reply) {
        v1::KnownVariant known;
        if (!wire::parse(reply, known)) throw bad_response("it is malformed");
        if (known.has_pipeline() && preloaded.pipeline) return preloaded.pipeline(known.pipeline());
        // A later release may have stored shaders that this one cannot ask for.
        if (wire::validate(known.request())) return;
        const Answer answer = accept(Cache::Handle(cache_, key_of(known.request())), known.response());
        if (answer.error() == nullptr) preloaded.variant(answer, reply);
      });
}

}  // namespace shaderd::library
