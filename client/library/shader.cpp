#include "library/shader.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/limits.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "library/snapshot.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

// Calls for one draw. The daemon may learn of each callee only from the one before.
constexpr int kRounds = 1024;

Answer gave_up() {
  return answer_of({ErrorCode::LimitExceeded,
                    fmt::format("the draw needs more than {} MiB of guest memory, or {} calls to gather it",
                                limits::kMemoryBytes >> 20, kRounds)});
}

std::vector<AddressRange> reads_of(const Miss& miss) {
  if (miss.plan == nullptr) return {};
  return {miss.evaluator.reads().begin(), miss.evaluator.reads().end()};
}

// The daemon stops at the first pointer that it cannot follow; the plan, run here, shows all the rest.
std::vector<AddressRange> wanted_after(const Answer& answer, const Miss& miss) {
  std::vector<AddressRange> wanted = answer.error()->missing;
  if (answer.plan) {
    miss.evaluator.run(answer.plan->plan, miss.inputs, miss.memory);
    wanted.insert(wanted.end(), miss.evaluator.reads().begin(), miss.evaluator.reads().end());
  }
  return wanted;
}

bool fits(const Answer& answer, const Miss& miss, GuestMemory& memory) {
  if (miss.evaluator.run(answer.plan->plan, miss.inputs, memory) != Evaluation::Ok) return false;
  return wire::bytes_of(miss.evaluator.specialisation()) == wire::bytes_of(answer.outcome->specialisation);
}

bool is_warm_up(const Miss& miss) { return (miss.draw.flags & SHADERD_DRAW_WARM_UP) != 0; }

std::string job_key(const Miss& miss) {
  if (miss.plan == nullptr) return {};
  return wire::VariantKey{{}, miss.plan->bytes, wire::bytes_of(miss.evaluator.specialisation()), {}}.encode();
}

std::unique_ptr<v1::RecompileRequest> without_draw(v1::RecompileRequest request, const Client& client) {
  request.clear_memory();
  request.clear_unmapped();
  request.clear_memory_is_complete();
  request.clear_call();
  client.fill(*request.mutable_call());
  return std::make_unique<v1::RecompileRequest>(std::move(request));
}

}  // namespace

Shader::Shader(std::shared_ptr<Client> client, v1::RecompileRequest request)
    : client_(std::move(client)),
      cached_(client_->cache(), Client::key_of(request)),
      request_(without_draw(std::move(request), *client_)),
      code_(request_->shader().code().data(), request_->shader().code_size()),
      back_code_(request_->back().code().data(), request_->back().code_size()),
      user_data_count_(request_->user_data_size()) {}

Shader::~Shader() {
  if (!client_->connection().usable()) return;
  cancel();
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [&] { return calls_in_flight_ == 0; });
}

void Shader::cancel() { client_->connection().cancel(calls_); }

Result<uint32_t> Shader::preload(uint64_t timeout_us) {
  return client_->preload(*request_, client_->deadline(timeout_us));
}

v1::RecompileRequest Shader::request_for(const Miss& miss) const {
  v1::RecompileRequest request = *request_;
  request.clear_user_data();
  request.clear_dispatch_threads();
  request.clear_draw_range();
  wire::to_proto(miss.inputs, request);
  const bool waits = (miss.draw.flags & SHADERD_DRAW_NO_WAIT) == 0;
  const v1::Priority priority = waits ? v1::PRIORITY_DRAW : v1::PRIORITY_NORMAL;
  request.mutable_call()->set_priority(is_warm_up(miss) ? v1::PRIORITY_WARM_UP : priority);
  return request;
}

Answer Shader::accept(const v1::RecompileRequest& request, const v1::RecompileResponse& response) {
  if (Recorder* recorder = client_->recorder()) recorder->record(request, response);
  return client_->accept(cached_, response);
}

Answer Shader::fetch(const Miss& miss) {
  const Deadline deadline = client_->deadline(miss.draw.timeout_us);
  v1::RecompileRequest request = request_for(miss);
  Snapshot snapshot(miss.memory, request);
  snapshot.add(reads_of(miss));
  for (int round = 0; round < kRounds; ++round) {
    if (auto fault = wire::validate(request)) return answer_of(*fault);
    v1::RecompileResponse response;
    client_->connection().recompile(request, response, deadline, {.group = &calls_});
    Answer answer = accept(request, response);
    if (answer.failed_with(ErrorCode::MissingMemory)) {
      if (snapshot.add(wanted_after(answer, miss))) continue;
      break;
    }
    // The guest may have written since, and the variant is for what the snapshot holds.
    if (wire::SnapshotMemory memory(request); answer.error() == nullptr && !fits(answer, miss, memory)) {
      return answer_of({ErrorCode::Internal, "the daemon's variant is not the one that its plan selects"});
    }
    return answer;
  }
  return gave_up();
}

std::optional<Answer> Shader::poll(const Miss& miss) {
  const std::string key = job_key(miss);
  Job job{.wanted = reads_of(miss), .warm_up = is_warm_up(miss)};
  std::optional<Answer> answer;
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = jobs_.find(key); found != jobs_.end()) {
      Job& earlier = found->second;
      // Asking again with a higher priority promotes the daemon's job.
      if (!earlier.answer && (job.warm_up || !earlier.warm_up)) return std::nullopt;
      answer = std::move(earlier.answer);
      if (!answer || answer->failed_with(ErrorCode::MissingMemory)) {
        job.wanted.insert(job.wanted.end(), earlier.wanted.begin(), earlier.wanted.end());
        job.round = earlier.round + 1;
      }
      jobs_.erase(found);
    }
  }

  if (answer && answer->failed_with(ErrorCode::MissingMemory)) {
    if (job.round >= kRounds) return gave_up();
    const std::vector<AddressRange> more = wanted_after(*answer, miss);
    job.wanted.insert(job.wanted.end(), more.begin(), more.end());
  } else if (answer && (answer->error() != nullptr || fits(*answer, miss, miss.memory))) {
    return answer;
  }
  return start(key, std::move(job), miss);
}

std::optional<Answer> Shader::start(const std::string& key, Job job, const Miss& miss) {
  const auto before = [](const AddressRange& a, const AddressRange& b) {
    return std::tie(a.address, a.size) < std::tie(b.address, b.size);
  };
  std::sort(job.wanted.begin(), job.wanted.end(), before);
  job.wanted.erase(std::unique(job.wanted.begin(), job.wanted.end()), job.wanted.end());
  const auto request = std::make_shared<v1::RecompileRequest>(request_for(miss));
  Snapshot(miss.memory, *request).add(job.wanted);
  if (auto fault = wire::validate(*request)) return answer_of(*fault);

  const std::lock_guard lock(mutex_);
  if (jobs_.size() >= kJobs)
    std::erase_if(jobs_, [](const auto& entry) { return entry.second.answer.has_value(); });
  if (jobs_.size() >= kJobs) {
    return answer_of({ErrorCode::QueueFull, fmt::format("the shader has {} compiles in progress", kJobs)});
  }
  const Result<bool> sent = client_->connection().start_recompile(
      *request, client_->deadline(miss.draw.timeout_us), calls_,
      [this, key, request](v1::RecompileResponse& response) { finish(key, *request, response); });
  if (!sent) return answer_of(sent.error());
  if (*sent) {
    ++calls_in_flight_;
    jobs_.insert_or_assign(key, std::move(job));
  }
  return std::nullopt;
}

void Shader::finish(const std::string& key, const v1::RecompileRequest& request,
                    const v1::RecompileResponse& response) noexcept {
  // An answer is kept for the next draw only if that draw could not find its own way from the cache.
  std::optional<Answer> kept;
  try {
    Answer answer = accept(request, response);
    const bool superseded = answer.outcome_cached || (key.empty() && answer.plan_cached);
    const bool abandoned =
        answer.failed_with(ErrorCode::Cancelled) || answer.failed_with(ErrorCode::Unavailable);
    if (!superseded && !abandoned) kept = std::move(answer);
  } catch (const std::exception&) {
    kept.reset();  // out of memory: the next draw asks again
  }

  const std::lock_guard lock(mutex_);
  if (const auto job = jobs_.find(key); job != jobs_.end()) {
    if (kept) {
      job->second.answer = std::move(kept);
    } else {
      jobs_.erase(job);
    }
  }
  --calls_in_flight_;
  idle_.notify_all();
}

}  // namespace shaderd::library
