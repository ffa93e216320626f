#include "library/shader.h"

#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "library/guess.h"
#include "library/snapshot.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

// The daemon stops at the first pointer that it cannot follow; the plan, run here, shows all the rest.
std::vector<AddressRange> wanted_after(const Answer& answer, const Miss& miss) {
  std::vector<AddressRange> wanted = answer.error()->missing;
  if (answer.plan) {
    miss.evaluator.run(answer.plan->plan, miss.inputs, miss.memory);
    wanted.insert(wanted.end(), miss.evaluator.reads().begin(), miss.evaluator.reads().end());
  }
  return wanted;
}

}  // namespace

Shader::Shader(std::shared_ptr<Client> client, v1::RecompileRequest request, const Shader* twin_of)
    : client_(std::move(client)),
      registered_(std::make_shared<Registration>(
          *client_, std::move(request),
          twin_of != nullptr ? twin_of->registered_->calls : std::make_shared<HandleCalls>(*client_, *this))),
      code_(registered_->request->shader().code().data(), registered_->request->shader().code_size()),
      back_code_(registered_->request->back().code().data(), registered_->request->back().code_size()),
      user_data_count_(registered_->request->user_data_size()),
      background_(registered_) {}

Shader::~Shader() {
  registered_->calls->notice.withdraw();
  if (background_.has_started_calls() || was_prepared_) cancel();
}

Shader* Shader::twin() {
  if (request().analysis().keep_constant_loads()) return nullptr;
  if (Shader* made = twin_) return made;
  const std::lock_guard lock(twin_mutex_);
  if (!owned_twin_) {
    v1::RecompileRequest keeping = request();
    keeping.mutable_analysis()->set_keep_constant_loads(true);
    owned_twin_ = std::make_unique<Shader>(client_, std::move(keeping), this);
  }
  return twin_ = owned_twin_.get();
}

void Shader::prepare() {
  if (client_->options().no_cache || client_->cache().has_outcome(cached()))
    return registered_->calls->notice.post();
  was_prepared_ = true;
  guess_from_code(registered_);
}

Result<uint32_t> Shader::preload(uint64_t timeout_us) {
  return client_->preload(*registered_->request, client_->deadline(timeout_us));
}

Answer Shader::fetch(const Miss& miss) {
  const Deadline deadline = client_->deadline(miss.draw.timeout_us);
  v1::RecompileRequest request = miss.request(*registered_->request);
  Snapshot snapshot(miss.memory, request);
  snapshot.add(miss.reads());
  for (int round = 0; round < Miss::kRounds; ++round) {
    if (auto fault = wire::validate(request)) return answer_of(*fault);
    v1::RecompileResponse response;
    client_->connection().recompile(request, response, deadline, {.group = &registered_->calls->group});
    Answer answer = registered_->accept(request, response);
    if (answer.failed_with(ErrorCode::MissingMemory)) {
      if (snapshot.add(wanted_after(answer, miss))) continue;
      break;
    }
    // The guest may have written since, and the variant is for what the snapshot holds.
    if (wire::SnapshotMemory memory(request); answer.error() == nullptr && !miss.selects(answer, memory)) {
      return answer_of({ErrorCode::Internal, "the daemon's variant is not the one that its plan selects"});
    }
    return answer;
  }
  return Miss::ungathered(snapshot);
}

}  // namespace shaderd::library
