#include "library/connection.h"

#include "common/wire/convert.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::library {
namespace {

constexpr std::chrono::milliseconds kRepeatPause{5};

void set_failure(auto& response, const std::optional<Error>& failure) {
  if (!failure) return;
  response.Clear();
  wire::to_proto(*failure, *response.mutable_error());
}

Urgency urgency_of(const v1::CallOptions& call) {
  return call.priority() == v1::PRIORITY_DRAW      ? Urgency::Draw
         : call.priority() == v1::PRIORITY_WARM_UP ? Urgency::WarmUp
                                                   : Urgency::Normal;
}

}  // namespace

Connection::Connection(Endpoint endpoint, LocalLink::BuildListener on_build)
    : on_build_(std::move(on_build)),
      remote_(std::move(endpoint.remote)),
      local_(remote_ ? nullptr : std::make_unique<LocalLink>(std::move(endpoint.local), on_build_)) {}

Connection::~Connection() {
  // After fork the thread is gone, and the sockets are still the parent's.
  if (local_ && !local_->usable()) static_cast<void>(local_.release());
}

std::optional<Error> Connection::connect(Deadline deadline) {
  if (local_) {
    const Result<std::filesystem::path> socket = local_->connect(deadline);
    return socket ? std::nullopt : std::optional(socket.error());
  }
  v1::HelloResponse response;
  if (auto failure = call(hello(deadline), response)) return failure;
  if (response.has_error()) return wire::from_proto(response.error());
  on_build_(response.build_id());
  return std::nullopt;
}

void Connection::cancel(CallGroup& group) noexcept {
  if (local_) local_->cancel(group);
}

std::optional<Error> Connection::call(const Call& call, const Transport::Receive& receive) {
  Transport& transport = local_ ? *local_ : *remote_;
  for (int repeats = 0;; ++repeats) {
    Transport::Attempt attempt = transport.attempt(call, receive);
    if (!attempt.daemon_left || repeats == kRepeats) return std::move(attempt.failure);
    std::this_thread::sleep_until(std::min(call.deadline, Clock::now() + repeats * repeats * kRepeatPause));
  }
}

void Connection::recompile(const v1::RecompileRequest& request, v1::RecompileResponse& response,
                           Deadline deadline, RecompileOptions options) {
  const Ticket ticket(options.group);
  set_failure(response,
              call({wire::Method::Recompile, serialised(request), deadline, ticket, options.with_resources},
                   response));
}

void Connection::compile_glsl(const v1::GlslRequest& request, v1::GlslResponse& response, Deadline deadline) {
  set_failure(response, call(wire::Method::Compile, request, response, deadline));
}

void Connection::start(const v1::RecompileRequest& request, Deadline deadline, const Ticket& ticket,
                       std::shared_ptr<Listener> listener) {
  local_->start({{wire::Method::Recompile, serialised(request), deadline, ticket},
                 urgency_of(request.call()),
                 std::move(listener)});
}

void Connection::start(const v1::GlslRequest& request, const CallGroup& group,
                       std::shared_ptr<Listener> listener) {
  local_->start({{wire::Method::Compile, serialised(request), Deadline::max(), Ticket(&group)},
                 urgency_of(request.call()),
                 std::move(listener)});
}

}  // namespace shaderd::library
