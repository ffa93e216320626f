#include "daemon/recompile.h"

#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "daemon/call.h"
#include "daemon/recompile_job.h"

namespace shaderd::daemon {
namespace {

v1::RecompileResponse response_for(const Error& error) {
  v1::RecompileResponse response;
  wire::to_proto(error, *response.mutable_error());
  return response;
}

// Alternates between looking for its answer and waiting for a job. It goes round again when the job that
// it shared turns out to have been for another draw, or for a build that has since been replaced.
class RecompileCall final : public Waiter, public std::enable_shared_from_this<RecompileCall> {
 public:
  RecompileCall(Engine& engine, std::shared_ptr<const KeyedRequest> request, Caller who, RecompileDone done,
                Resources resources)
      : Waiter(std::move(who)),
        engine_(engine),
        request_(std::move(request)),
        memory_(request_->message),
        done_(std::move(done)),
        resources_(resources) {}

  void look_up() {
    build_id_ = engine_.build_id();
    plan_.reset();
    variant_key_.clear();
    const CacheKey plan_key(build_id_, Step::Analyse, request_->plan_key);
    const auto analysed =
        request_->uses_cache() ? engine_.cache().find<Analysed>(plan_key) : Cache::Found<Analysed>();
    if (analysed.artifact && answer_from_cache(analysed)) return;

    std::optional<Error> barred = engine_.quarantine().check(plan_key);
    if (!barred && !variant_key_.empty()) barred = engine_.quarantine().check(variant_cache_key());
    if (!barred && variant_key_.empty()) barred = check_barred_variants();
    if (barred) return refused(*barred);
    const RecompileJob::Known known{build_id_, analysed.artifact};
    engine_.scheduler().submit(shared_from_this(),
                               std::make_shared<RecompileJob>(engine_, request_, known, variant_key_));
  }

  void finished(const Job& job) override {
    const auto& recompiled = static_cast<const RecompileJob&>(job);
    const RecompileJob::Findings& findings = recompiled.findings();
    const bool own = recompiled.was_made_for(*request_);
    build_id_ = findings.build_id;
    if (build_id_ != engine_.build_id()) return look_up();

    if (!findings.plan) {
      plan_.reset();
      return own || findings.response.reuse() == v1::REUSE_PLAN_KEY ? reply(findings.response) : look_up();
    }
    const Evaluation evaluation = run(findings.plan);
    if (evaluation == Evaluation::Failed) {
      v1::RecompileResponse response = findings.response;
      if (!own || !findings.condemned) fail_evaluation(response);
      return reply(std::move(response));
    }
    if (evaluation == Evaluation::GuardFailed || variant_key_ != findings.variant_key) return look_up();
    if (!own) engine_.cache().label(variant_cache_key(), request_->message.call().game());
    reply(findings.response);
  }

  void refused(const Error& error) override { reply(response_for(error)); }

  void ran_out_of_memory() override {
    evaluator_ = {};
    plan_.reset();
    refused(short_of_memory());
  }

 private:
  bool answer_from_cache(const Cache::Found<Analysed>& analysed) {
    v1::RecompileResponse response;
    response.set_cache(analysed.level);

    if (analysed.artifact->plans.empty()) {
      *response.mutable_error() = analysed.artifact->refusal;
      response.set_reuse(v1::REUSE_PLAN_KEY);
    } else if (const Evaluation evaluation = pick(analysed.artifact->plans);
               evaluation == Evaluation::Failed) {
      fail_evaluation(response);
    } else {
      if (evaluation == Evaluation::GuardFailed) return false;
      const auto specialised =
          engine_.cache().find<Specialised>(variant_cache_key(), request_->message.call().game());
      if (!specialised.artifact) return false;
      response = specialised.artifact->outcome;
      response.set_cache(specialised.level);
      response.set_reuse(v1::REUSE_VARIANT_KEY);
    }
    reply(std::move(response));
    return true;
  }

  // A call that has no plan, as when it bypasses the caches, finds one in each barred variant's key.
  std::optional<Error> check_barred_variants() {
    const std::string prefix = CacheKey::prefix(build_id_, Step::Specialise);
    std::vector<std::string> plans;
    engine_.quarantine().for_each_key([&](std::string_view barred) {
      const auto key =
          barred.starts_with(prefix) ? wire::VariantKey::decode(barred.substr(prefix.size())) : std::nullopt;
      if (key && key->plan_key == request_->plan_key) plans.emplace_back(key->plan);
    });
    for (std::string& bytes : plans) {
      const auto plan = VerifiedPlan::parse(std::move(bytes));
      if (!plan || run(*plan) != Evaluation::Ok) continue;
      if (auto error = engine_.quarantine().check(variant_cache_key())) return error;
    }
    plan_.reset();
    variant_key_.clear();
    return std::nullopt;
  }

  // Settles on a plan that runs through, or else on one that can at least say what is missing.
  Evaluation pick(const std::vector<std::shared_ptr<const VerifiedPlan>>& plans) {
    std::shared_ptr<const VerifiedPlan> failed;
    for (const auto& plan : plans) {
      const Evaluation evaluation = run(plan);
      if (evaluation == Evaluation::Ok) return evaluation;
      if (evaluation == Evaluation::Failed && !failed) failed = plan;
    }
    return failed ? run(failed) : Evaluation::GuardFailed;
  }

  Evaluation run(const std::shared_ptr<const VerifiedPlan>& plan) {
    const Evaluation evaluation = evaluator_.run(plan->plan, wire::draw_inputs(request_->message), memory_);
    plan_ = evaluation == Evaluation::GuardFailed ? nullptr : plan;
    variant_key_ = evaluation == Evaluation::Ok
                       ? request_->variant_key(*plan, wire::bytes_of(evaluator_.specialisation()))
                       : std::string();
    return evaluation;
  }

  void fail_evaluation(v1::RecompileResponse& response) const {
    response.clear_outcome();
    response.clear_specialisation();
    response.set_reuse(v1::REUSE_NEVER);
    wire::to_proto(evaluator_.error(), *response.mutable_error());
  }

  CacheKey variant_cache_key() const { return {build_id_, Step::Specialise, variant_key_}; }

  void reply(v1::RecompileResponse response) {
    if (response.has_error()) log_refusal(response.error().message());
    response.set_build_id(build_id_);
    if (plan_) response.set_plan(plan_->bytes);
    if (plan_ && !variant_key_.empty()) {
      const std::span<const uint32_t> specialisation = evaluator_.specialisation();
      response.mutable_specialisation()->Assign(specialisation.begin(), specialisation.end());
      if (resources_ == Resources::Included) {
        wire::to_proto(evaluator_, *response.mutable_resources());
        wire::add_vertex_inputs(response.variant().vertex(), evaluator_, *response.mutable_resources());
      }
    }
    std::exchange(done_, nullptr)(std::move(response));
  }

  Engine& engine_;
  const std::shared_ptr<const KeyedRequest> request_;
  wire::SnapshotMemory memory_;
  RecompileDone done_;
  const Resources resources_;

  std::string build_id_;
  Evaluator evaluator_;
  std::shared_ptr<const VerifiedPlan> plan_;  // the one that the evaluator last ran, if it fits
  std::string variant_key_;                   // if that run got through
};

}  // namespace

std::shared_ptr<Waiter> recompile(Engine& engine, v1::RecompileRequest&& request, std::string_view connection,
                                  Clock::time_point deadline, RecompileDone done, Resources resources) {
  if (const auto invalid = wire::validate(request)) {
    log_refusal(invalid->message);
    done(response_for(*invalid));
    return nullptr;
  }
  const auto keyed = std::make_shared<const KeyedRequest>(std::move(request));
  // The code is held again in the plan key, the variant key and the job's key.
  Caller caller = caller_of(keyed->message.call(), connection, deadline,
                            keyed->message.ByteSizeLong() + 3 * keyed->plan_key.size());
  auto call = std::make_shared<RecompileCall>(engine, keyed, std::move(caller), std::move(done), resources);
  call->look_up();
  return call;
}

}  // namespace shaderd::daemon
