#include "daemon/recompile_job.h"

#include <algorithm>

#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "daemon/call.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::daemon {
namespace {

std::optional<std::string> check_outcome(const v1::RecompileResponse& response) {
  if (response.has_variant()) {
    if (const auto invalid = wire::validate(response.variant())) return invalid->message;
  } else if (!comes_from_worker(response.error().code())) {
    return "it has neither a variant nor an error that a worker can give";
  }
  return std::nullopt;
}

// Clients write dumps to files of these names.
bool is_plain_file_name(const std::string& name) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ' ';
  };
  return !name.empty() && name[0] != '.' && std::all_of(name.begin(), name.end(), plain);
}

}  // namespace

Result<std::shared_ptr<const VerifiedPlan>> VerifiedPlan::parse(std::string bytes) {
  Result<Plan> plan = parse_plan(bytes);
  if (!plan) return plan.error();
  return std::make_shared<const VerifiedPlan>(VerifiedPlan{std::move(bytes), std::move(*plan)});
}

std::shared_ptr<const Analysed> Analysed::decode(std::string_view bytes) {
  v1::StoredPlans stored;
  if (!stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return nullptr;
  if (stored.plans().empty() && !comes_from_worker(stored.error().code())) return nullptr;
  auto analysed = std::make_shared<Analysed>();
  analysed->refusal = stored.error();
  for (std::string& each : *stored.mutable_plans()) {
    const auto plan = VerifiedPlan::parse(std::move(each));
    if (!plan) return nullptr;
    analysed->plans.push_back(*plan);
  }
  return analysed;
}

std::string Analysed::encode() const {
  v1::StoredPlans stored;
  for (const auto& plan : plans) stored.add_plans(plan->bytes);
  if (plans.empty()) *stored.mutable_error() = refusal;
  return stored.SerializeAsString();
}

size_t Analysed::memory_bytes() const {
  size_t bytes = refusal.SpaceUsedLong();
  // Parsed, a plan is about as large again.
  for (const auto& plan : plans) bytes += sizeof(VerifiedPlan) + 2 * plan->bytes.size();
  return bytes;
}

std::shared_ptr<const Specialised> Specialised::decode(std::string_view bytes) {
  auto specialised = std::make_shared<Specialised>();
  const bool parsed = specialised->outcome.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  return parsed && !check_outcome(specialised->outcome) ? specialised : nullptr;
}

KeyedRequest::KeyedRequest(v1::RecompileRequest&& valid)
    : message(std::move(valid)), plan_key(wire::plan_key(message)), host_key(wire::host_key(message)) {}

bool KeyedRequest::uses_cache() const {
  const v1::CallOptions& call = message.call();
  return !call.no_cache() && !call.dumps() && !call.verify_ir();
}

std::string KeyedRequest::variant_key(const VerifiedPlan& plan, std::string_view specialisation) const {
  return wire::VariantKey{plan_key, plan.bytes, specialisation, host_key}.encode();
}

RecompileJob::RecompileJob(Engine& engine, std::shared_ptr<const KeyedRequest> request, Known known,
                           std::string_view variant_key)
    : engine_(engine), request_(std::move(request)), known_(std::move(known)) {
  affinity = hash_of(request_->plan_key);
  if (!request_->uses_cache()) return;
  key = variant_key.empty() ? wire::VariantKey{request_->plan_key, {}, {}, request_->host_key}.encode()
                            : std::string(variant_key);
}

std::string RecompileJob::begin(const std::string& build_id) {
  findings_ = {build_id};
  // The task only borrows the request, which may hold 64 MiB.
  v1::Task task;
  task.unsafe_arena_set_allocated_recompile(const_cast<v1::RecompileRequest*>(&request_->message));
  std::string bytes = task.SerializeAsString();
  task.unsafe_arena_release_recompile();
  return bytes;
}

std::optional<std::string> RecompileJob::receive(v1::Report& report) {
  if (report.has_plan() && !report.last() && !findings_.plan)
    return receive_plan(std::move(*report.mutable_plan()));
  if (!report.has_recompiled() || !report.last()) return "it is out of order";

  v1::RecompileResponse& response = *report.mutable_recompiled();
  if (auto lie = check(response)) return lie;
  response.DiscardUnknownFields();
  response.clear_plan();
  response.clear_resources();
  response.clear_cache();
  if (response.error().code() == v1::ERROR_CODE_MISSING_MEMORY) response.set_reuse(v1::REUSE_NEVER);
  findings_.response = std::move(response);
  if (request_->uses_cache()) store();
  return std::nullopt;
}

// The daemon runs the plan itself, so the key that a variant is stored under is never a worker's word.
std::optional<std::string> RecompileJob::receive_plan(std::string bytes) {
  const auto plan = VerifiedPlan::parse(std::move(bytes));
  if (!plan) return plan.error().message;
  Evaluator evaluator;
  wire::SnapshotMemory memory(request_->message);
  const Evaluation evaluation = evaluator.run((*plan)->plan, wire::draw_inputs(request_->message), memory);
  if (evaluation == Evaluation::GuardFailed) return "the plan's guards refuse its own request";

  findings_.plan = *plan;
  if (evaluation == Evaluation::Ok) {
    findings_.variant_key = request_->variant_key(**plan, wire::bytes_of(evaluator.specialisation()));
    findings_.descriptors = evaluator.descriptors().size();
    findings_.data_words = evaluator.data().size();
  }
  return std::nullopt;
}

std::optional<std::string> RecompileJob::check(const v1::RecompileResponse& response) const {
  if (auto lie = check_outcome(response)) return lie;
  for (const v1::Dump& dump : response.dumps()) {
    if (!is_plain_file_name(dump.name())) return "a dump's name is not a plain file name";
  }
  if (!(response.compile_us() >= 0 && response.tools_us() >= 0)) return "its times are not durations";

  const bool specialised = !findings_.variant_key.empty();
  const v1::Reuse widest = specialised      ? v1::REUSE_VARIANT_KEY
                           : findings_.plan ? v1::REUSE_NEVER
                                            : v1::REUSE_PLAN_KEY;
  if (response.reuse() != v1::REUSE_NEVER && response.reuse() != widest)
    return "it claims the wrong step's key";
  if (!specialised)
    return response.has_variant() ? std::optional("no plan leads to its variant") : std::nullopt;

  const std::span specialisation(response.specialisation().data(), response.specialisation().size());
  if (wire::bytes_of(specialisation) != wire::VariantKey::decode(findings_.variant_key)->specialisation) {
    return "its specialisation is not the plan's";
  }
  const auto misfit =
      wire::validate_against_plan(response.variant(), findings_.descriptors, findings_.data_words);
  return misfit ? std::optional(misfit->message) : std::nullopt;
}

void RecompileJob::store() const {
  const v1::RecompileResponse& response = findings_.response;
  if (response.reuse() == v1::REUSE_VARIANT_KEY) {
    auto specialised = std::make_shared<Specialised>();
    if (response.has_variant()) *specialised->outcome.mutable_variant() = response.variant();
    if (response.has_error()) *specialised->outcome.mutable_error() = response.error();
    engine_.cache().insert({findings_.build_id, Step::Specialise, findings_.variant_key}, specialised,
                           {affinity, request_->message.call().game()});
  }

  // After the variant, so that whoever finds the plan finds both.
  const CacheKey plan_key(findings_.build_id, Step::Analyse, request_->plan_key);
  if (findings_.plan) {
    store_plan(plan_key, {affinity});
  } else if (response.reuse() == v1::REUSE_PLAN_KEY) {
    auto analysed = std::make_shared<Analysed>();
    analysed->refusal = response.error();
    engine_.cache().insert(plan_key, analysed, {affinity});
  }
}

// Two jobs that add a plan at once may lose one of them, which costs a later miss.
void RecompileJob::store_plan(const CacheKey& plan_key, Labels labels) const {
  auto analysed = std::make_shared<Analysed>();
  analysed->plans = {findings_.plan};
  if (known_.plans && known_.build_id == findings_.build_id) {
    for (const auto& plan : known_.plans->plans) {
      if (plan->bytes == findings_.plan->bytes) return;
      if (analysed->plans.size() < Analysed::kMaxPlans) analysed->plans.push_back(plan);
    }
  }
  engine_.cache().insert(plan_key, analysed, labels);
}

void RecompileJob::condemn(const Failure& failure) {
  v1::Case replay;
  v1::RecompileRequest& request = *replay.add_requests() = request_->message;
  request.clear_call();

  const bool in_analysis = findings_.variant_key.empty();
  const CacheKey barred = in_analysis ? CacheKey(findings_.build_id, Step::Analyse, request_->plan_key)
                                      : CacheKey(findings_.build_id, Step::Specialise, findings_.variant_key);
  const Error error =
      engine_.quarantine().add(barred, in_analysis ? "analyse" : "specialise", failure, replay);
  wire::to_proto(error, *findings_.response.mutable_error());
  findings_.condemned = true;
  // The plan is how later requests arrive at the barred key.
  if (!in_analysis && request_->uses_cache()) store();
}

}  // namespace shaderd::daemon
