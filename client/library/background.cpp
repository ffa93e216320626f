#include "library/background.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/limits.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "library/guess.h"
#include "library/pointees.h"
#include "library/snapshot.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

std::string variant_key(const KnownPlan& plan, std::span<const uint32_t> specialisation) {
  return wire::VariantKey{{}, plan.bytes, wire::bytes_of(specialisation), {}}.encode();
}

// All but guest memory that an indirect jump can follow.
std::string draw_key(const DrawInputs& inputs) {
  return fmt::format("{}{:x} {:x} {:x} {}", wire::bytes_of(inputs.user_data), inputs.code_address,
                     inputs.back_address, inputs.user_data_address, wire::bytes_of(inputs.back_user_data));
}

// A word at a time, since part of a range may be unmapped.
bool agree_on(const AddressRange& range, GuestMemory& first, GuestMemory& second) {
  const auto word_at = [](uint64_t address, GuestMemory& memory) -> std::optional<uint32_t> {
    uint32_t word = 0;
    if (memory.read(address, std::as_writable_bytes(std::span(&word, 1))) != ReadStatus::Ok)
      return std::nullopt;
    return word;
  };
  for (uint64_t offset = 0; offset < std::min<uint64_t>(range.size, limits::kCodeBytes); offset += 4) {
    if (word_at(range.address + offset, first) != word_at(range.address + offset, second)) return false;
  }
  return true;
}

// These come from running a plan, which a draw that has the plan does for itself.
bool is_from_evaluation(const Answer& answer) {
  return answer.failed_with(ErrorCode::MissingMemory) || answer.failed_with(ErrorCode::UnmappedMemory) ||
         answer.failed_with(ErrorCode::InvalidRequest);
}

}  // namespace

// The calls for one draw. While one is in progress, the outcome belongs to the connection's thread.
class Background::Job final : public Listener {
 public:
  Job(std::shared_ptr<Registration> shader, v1::RecompileRequest first)
      : request(std::move(first)), ticket(&shader->calls->group), shader_(std::move(shader)) {}

  void receive(std::string_view reply, bool last) override {
    v1::RecompileResponse response;
    if (!last || !wire::parse(reply, response)) throw bad_response("it is malformed");
    Answer accepted = shader_->accept(request, response);
    const bool refused_draw = !accepted.plan && accepted.error()->code <= ErrorCode::UnmappedMemory &&
                              response.reuse() != v1::REUSE_PLAN_KEY;
    depends_on_draw = accepted.plan ? !accepted.plan->plan.guards.empty() : refused_draw;
    const bool lacks_memory = accepted.failed_with(ErrorCode::MissingMemory);
    // No draw may come after a warm-up, to bring what it lacks.
    const bool goes_on = is_warm_up && lacks_memory && accepted.plan_cached && variant.empty() &&
                         guess_the_rest(shader_, accepted.plan->plan, request, deadline, ticket);
    if (!refused_draw && !lacks_memory) request.Clear();
    if (!accepted.outcome_cached) answer = std::move(accepted);
    running = false;
    goes_on ? shader_->hand_call_on() : shader_->finish_call();
  }

  void fail(Error error) noexcept override {
    failure = std::move(error);
    depends_on_draw = false;
    running = false;
    shader_->finish_call();
  }

  // What it is for: a plan and a specialisation, or else the plan for this draw.
  std::string variant;
  std::string draw;
  bool is_warm_up = false;

  v1::RecompileRequest request;
  std::vector<AddressRange> carried;
  // The request holds the draw's pointees as well, so `carried` is not all that its outcome may depend on.
  bool has_pointees = false;
  bool follows_misfit = false;
  Clues::Words words;
  Deadline deadline;
  const Ticket ticket;
  int rounds = 0;
  size_t draws_served = 0;

  std::atomic<bool> running = false;
  bool reviewed = false;
  // It has neither if the cache has taken its outcome.
  std::optional<Answer> answer;
  std::optional<Error> failure;
  bool depends_on_draw = false;

 private:
  const std::shared_ptr<Registration> shader_;
};

std::optional<Answer> Background::poll(Miss miss) {
  if (auto outage = shader_->client.connection().local()->outage()) return answer_of(std::move(*outage));
  const std::lock_guard lock(mutex_);
  for (size_t index = 0; index < jobs_.size();) {
    if (review(jobs_[index], miss)) {
      ++index;
    } else {
      jobs_.erase(jobs_.begin() + static_cast<ptrdiff_t>(index));
    }
  }
  for (auto plan = plans_.begin(); miss.plan == nullptr && plan != plans_.end(); ++plan) {
    const Evaluation evaluation = miss.evaluator.run((*plan)->plan, miss.inputs, miss.memory);
    if (evaluation == Evaluation::Failed) return answer_of(miss.evaluator.error());
    if (evaluation == Evaluation::Ok) miss.plan = plan->get();
    miss.has_misfit = true;
  }

  std::string variant = miss.plan != nullptr ? variant_key(*miss.plan, miss.evaluator.specialisation()) : "";
  std::string draw = draw_key(miss.inputs);
  const auto found = std::find_if(jobs_.begin(), jobs_.end(),
                                  [&](const auto& job) { return is_for(*job, variant, draw, miss); });
  if (found == jobs_.end()) return start(std::move(variant), std::move(draw), miss);

  Job& job = **found;
  if (!job.reviewed) {
    // Asking again with a higher priority promotes the daemon's job.
    if (miss.is_warm_up() || !job.is_warm_up) return std::nullopt;
    jobs_.erase(found);
    return start(std::move(variant), std::move(draw), miss);
  }
  // Other draws of a variant leave it for the one that asked, which could otherwise starve.
  const Answer answer = *job.answer;
  const bool is_usable = answer.error() != nullptr || miss.selects(answer, miss.memory);
  if (answer.error() != nullptr || !is_usable || job.draw == draw || ++job.draws_served == kMostJobs)
    jobs_.erase(found);
  return is_usable ? std::optional(answer) : std::nullopt;
}

// Acts on a call that has ended, whichever draw it was for. Returns whether the job is still of use.
bool Background::review(const std::shared_ptr<Job>& job, const Miss& miss) {
  if (job->ticket.cancelled()) return false;
  if (job->reviewed || job->running) return true;
  analysis_depends_on_draw_ |= job->depends_on_draw;
  if (job->failure) job->answer = answer_of(*job->failure);
  if (!job->answer) return false;

  const Answer answer = *job->answer;
  if (answer.plan && !answer.plan_cached) remember(answer.plan);
  const bool lacks_memory = answer.failed_with(ErrorCode::MissingMemory);
  // A guard holds for want of memory, so the daemon may answer with the very plan that does not fit.
  if (answer.plan && job->variant.empty() && !(lacks_memory && job->follows_misfit)) {
    if (is_from_evaluation(answer)) return false;
    job->variant = variant_key(*answer.plan, answer.outcome->specialisation);
  }
  if (lacks_memory || (job->has_pointees && !answer.plan && job->depends_on_draw)) {
    job->answer.reset();
    std::optional<Answer> refusal = lacks_memory ? supply(job, answer, miss) : repeat_exactly(job, miss);
    if (!refusal) return true;
    job->answer = std::move(refusal);
  }
  job->reviewed = true;
  return true;
}

// The job stays with its own draw's inputs, and with the memory that it has already.
std::optional<Answer> Background::supply(const std::shared_ptr<Job>& job, const Answer& answer,
                                         const Miss& miss) {
  const std::vector<AddressRange>& missing = answer.error()->missing;
  if (!answer.plan && !missing.empty()) clues_.learn(missing[0], job->words);
  job->carried.insert(job->carried.end(), missing.begin(), missing.end());
  Snapshot snapshot(miss.memory, job->request);
  const bool grew = job->rounds < Miss::kRounds && snapshot.add(missing);
  // A range runs to the end of its page, and only its first word is sure to be needed.
  return grew && !snapshot.is_stale(missing[0].address) ? send(job, miss) : Miss::ungathered(snapshot);
}

// A refusal goes only to draws that agree on the memory behind it, so the daemon has to say which that is.
std::optional<Answer> Background::repeat_exactly(const std::shared_ptr<Job>& job, const Miss& miss) {
  job->has_pointees = false;
  job->request.clear_memory();
  job->request.clear_unmapped();
  job->carried.clear();
  return send(job, miss);
}

void Background::remember(const std::shared_ptr<const KnownPlan>& plan) {
  std::erase_if(plans_, [&](const auto& known) { return known->bytes == plan->bytes; });
  if (plans_.size() == Cache::kPlansPerShader) plans_.pop_back();
  plans_.insert(plans_.begin(), plan);
}

bool Background::is_for(const Job& job, const std::string& variant, const std::string& draw,
                        const Miss& miss) const {
  if (job.variant != variant) return false;
  if (!job.reviewed) return !variant.empty() || !analysis_depends_on_draw_ || job.draw == draw;
  if (job.answer->plan || !job.depends_on_draw) return true;
  if (job.draw != draw) return false;
  wire::SnapshotMemory then(job.request);
  return std::all_of(job.carried.begin(), job.carried.end(),
                     [&](const AddressRange& range) { return agree_on(range, then, miss.memory); });
}

std::optional<Answer> Background::start(std::string variant, std::string draw, const Miss& miss) {
  const auto is_analysing = [](const auto& job) { return !job->reviewed && job->variant.empty(); };
  if (variant.empty() && std::count_if(jobs_.begin(), jobs_.end(), is_analysing) >= ptrdiff_t{kMostAnalyses})
    return std::nullopt;
  if (jobs_.size() == kMostJobs) {
    const auto unclaimed =
        std::find_if(jobs_.begin(), jobs_.end(), [](const auto& job) { return job->reviewed; });
    if (unclaimed == jobs_.end())
      return answer_of(
          {ErrorCode::QueueFull, fmt::format("the shader has {} compiles in progress", kMostJobs)});
    jobs_.erase(unclaimed);
  }

  const auto job = std::make_shared<Job>(shader_, miss.request(*shader_->request));
  job->variant = std::move(variant);
  job->draw = std::move(draw);
  job->is_warm_up = miss.is_warm_up();
  job->carried = miss.reads();
  Snapshot snapshot(miss.memory, job->request);
  if (miss.plan == nullptr) {
    job->follows_misfit = miss.has_misfit;
    job->words = clues_.follow(miss.inputs.user_data, miss.memory, job->carried);
    // Clues come only from what the daemon has to ask for, so where pointees fall short they take turns.
    job->has_pointees = !analysis_depends_on_draw_ || !last_had_pointees_;
    last_had_pointees_ = job->has_pointees;
  }
  snapshot.add(job->carried);
  if (const auto& code = job->request.shader().code(); job->has_pointees)
    snapshot.add(pointees({code.data(), static_cast<size_t>(code.size())}, miss.inputs, miss.memory));
  std::optional<Answer> refusal = send(job, miss);
  if (!refusal) jobs_.push_back(job);
  return refusal;
}

std::optional<Answer> Background::send(const std::shared_ptr<Job>& job, const Miss& miss) {
  if (auto fault = wire::validate(job->request)) return answer_of(*fault);
  has_started_calls_ = true;
  ++job->rounds;
  job->deadline = shader_->client.deadline(miss.draw.timeout_us);
  job->running = true;
  try {
    shader_->start_call(job->request, job->deadline, job->ticket, job);
  } catch (...) {
    job->running = false;
    throw;
  }
  return std::nullopt;
}

}  // namespace shaderd::library
