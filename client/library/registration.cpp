#include "library/registration.h"

#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

std::unique_ptr<v1::RecompileRequest> without_draw(v1::RecompileRequest request, const Client& client) {
  request.clear_memory();
  request.clear_unmapped();
  request.clear_memory_is_complete();
  request.clear_call();
  client.fill(*request.mutable_call());
  return std::make_unique<v1::RecompileRequest>(std::move(request));
}

}  // namespace

Registration::Registration(Client& owner, v1::RecompileRequest valid, std::shared_ptr<HandleCalls> of_handle)
    : client(owner),
      place(client.cache(), Client::key_of(valid)),
      request(without_draw(std::move(valid), client)),
      calls(std::move(of_handle)) {}

Registration::~Registration() = default;

Answer Registration::accept(const v1::RecompileRequest& asked, const v1::RecompileResponse& response) const {
  if (Recorder* recorder = client.recorder()) recorder->record(asked, response);
  return client.accept(place, response);
}

void Registration::start_call(const v1::RecompileRequest& asked, Deadline deadline, const Ticket& ticket,
                              std::shared_ptr<Listener> listener) const {
  ++client.in_background();
  try {
    client.connection().start(asked, deadline, ticket, std::move(listener));
  } catch (...) {
    --client.in_background();
    throw;
  }
}

void Registration::finish_call() const noexcept {
  --client.in_background();
  calls->notice.post();
}

}  // namespace shaderd::library
