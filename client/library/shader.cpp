#include "library/shader.h"

#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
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

Shader::Shader(std::shared_ptr<Client> client, v1::RecompileRequest request)
    : client_(std::move(client)),
      registered_(std::make_shared<Registration>(*client_, std::move(request))),
      code_(registered_->request->shader().code().data(), registered_->request->shader().code_size()),
      back_code_(registered_->request->back().code().data(), registered_->request->back().code_size()),
      user_data_count_(registered_->request->user_data_size()),
      background_(registered_) {}

Shader::~Shader() {
  if (background_.has_started_calls()) cancel();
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
    client_->connection().recompile(request, response, deadline, {.group = &registered_->calls});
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
  return Miss::too_much_memory();
}

}  // namespace shaderd::library
