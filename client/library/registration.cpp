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

Registration::Registration(Client& owner, v1::RecompileRequest valid)
    : client(owner),
      place(client.cache(), Client::key_of(valid)),
      request(without_draw(std::move(valid), client)) {}

Registration::~Registration() = default;

Answer Registration::accept(const v1::RecompileRequest& asked, const v1::RecompileResponse& response) const {
  if (Recorder* recorder = client.recorder()) recorder->record(asked, response);
  return client.accept(place, response);
}

}  // namespace shaderd::library
