#include "library/glsl_job.h"

#include "common/wire/convert.h"
#include "common/wire/glsl.h"
#include "library/glsl_view.h"

namespace shaderd::library {
namespace {

constexpr shaderd_error kTooLate{SHADERD_ERROR_DEADLINE_EXCEEDED, "the job has not finished yet", ""};
constexpr shaderd_glsl_result kTooLateResult{kTooLate.status, SHADERD_SOURCE_CLIENT, &kTooLate, ""};
constexpr shaderd_glsl_result kPendingResult{SHADERD_PENDING, SHADERD_SOURCE_CLIENT, nullptr, ""};
constexpr shaderd_error kNoMemory{SHADERD_ERROR_INTERNAL, "out of memory", ""};
constexpr shaderd_glsl_result kNoMemoryResult{kNoMemory.status, SHADERD_SOURCE_CLIENT, &kNoMemory, ""};

}  // namespace

// No shader's key starts as this one does, since there the same bytes would be a length past every limit.
GlslJob::GlslJob(Client& client, v1::GlslRequest request, Jobs parents)
    : client_(client),
      request_(std::make_shared<const v1::GlslRequest>(std::move(request))),
      parents_(std::move(parents)),
      place_(client.cache(), "glsl" + wire::glsl_key(*request_)) {}

void GlslJob::start() {
  for (const auto& parent : parents_) {
    if (!parent->adopt(shared_from_this())) return cancel();
  }
  if (const auto known = client_.cache().find_settled(place_)) return end(known->glsl, SHADERD_SOURCE_CLIENT);
  client_.connection().start(*request_, call_, shared_from_this());
}

bool GlslJob::adopt(const std::shared_ptr<GlslJob>& dependent) {
  const std::lock_guard lock(mutex_);
  if (dependents_.size() == dependents_.capacity())
    std::erase_if(dependents_, [](const auto& each) { return each.expired(); });
  dependents_.push_back(dependent);
  return result_.status != SHADERD_ERROR_CANCELLED;
}

void GlslJob::receive(std::string_view reply, bool last) {
  v1::GlslResponse response;
  if (!wire::parse(reply, response)) throw bad_response("it is malformed");
  if (const auto fault = wire::validate(response)) throw bad_response(fault->message);
  if (!last) {
    const std::lock_guard lock(mutex_);
    if (!preview_) preview_ = std::make_shared<const GlslView>(std::move(response));
    return changed_.notify_all();
  }
  if (Recorder* recorder = client_.recorder()) recorder->record(*request_, response);
  const bool reusable = response.reusable();
  const std::string build = response.build_id();
  const auto view = std::make_shared<const GlslView>(std::move(response));
  if (reusable) {
    const auto outcome = std::make_shared<Outcome>();
    outcome->glsl = view;
    outcome->glsl_bytes = view->bytes();
    client_.cache().insert(place_, build, nullptr, outcome);
  }
  end(view, view->source);
}

void GlslJob::fail(Error error) noexcept try {
  v1::GlslResponse response;
  wire::to_proto(error, *response.mutable_error());
  end(std::make_shared<const GlslView>(std::move(response)), SHADERD_SOURCE_CLIENT);
} catch (const std::bad_alloc&) {
  end({std::shared_ptr<void>(), &kNoMemoryResult}, SHADERD_SOURCE_CLIENT);
}

void GlslJob::end(std::shared_ptr<const shaderd_glsl_result> outcome, uint32_t source) {
  const std::lock_guard lock(mutex_);
  if (outcome_) return;
  outcome_ = std::move(outcome);
  result_ = *outcome_;
  result_.source = source;
  changed_.notify_all();
}

const shaderd_glsl_result& GlslJob::wait(uint32_t flags, uint64_t timeout_us) {
  std::unique_lock lock(mutex_);
  const auto ready = [&] { return outcome_ || (preview_ && (flags & SHADERD_GLSL_REFLECTION_ONLY) != 0); };
  if (!ready()) {
    if ((flags & SHADERD_GLSL_NO_WAIT) != 0) return kPendingResult;
    if (!changed_.wait_until(lock, client_.deadline(timeout_us), ready)) return kTooLateResult;
  }
  return outcome_ ? result_ : *preview_;
}

void GlslJob::abandon() {
  if (wait(SHADERD_GLSL_NO_WAIT, 0).status != SHADERD_PENDING) return;
  client_.connection().cancel(call_);
  fail(cancelled());
}

void GlslJob::cancel() {
  abandon();
  std::unique_lock lock(mutex_);
  const auto dependents = std::exchange(dependents_, {});
  lock.unlock();
  for (const auto& each : dependents) {
    if (const auto dependent = each.lock()) dependent->cancel();
  }
}

}  // namespace shaderd::library
