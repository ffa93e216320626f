#include "daemon/dispatcher.h"

#include <spdlog/spdlog.h>

#include "common/limits.h"
#include "common/os/process.h"
#include "common/plan.h"
#include "common/wire/convert.h"
#include "common/wire/pipelines.h"
#include "common/wire/protocol.h"
#include "common/wire/runtime.h"
#include "common/wire/validate.h"
#include "daemon/call.h"
#include "daemon/glsl.h"
#include "daemon/preload.h"

namespace shaderd::daemon {
namespace {

using wire::Method;

template <typename Request>
Request parsed(std::string_view bytes) {
  Request request;
  if (!wire::parse(bytes, request))
    throw Error{ErrorCode::Internal, "the request is not a " + std::string(request.GetTypeName())};
  return request;
}

// Whichever thread has finished a job, nothing is thrown at it.
void send(IncomingCall& call, const google::protobuf::Message& reply, bool last = true) try {
  if (const size_t bytes = reply.ByteSizeLong(); bytes > wire::kMessageBytes) {
    return call.end(Error{ErrorCode::LimitExceeded, fmt::format("the reply has {} bytes; the limit is {}",
                                                                bytes, wire::kMessageBytes)});
  }
  call.reply(reply.SerializeAsString(), last);
} catch (const std::bad_alloc&) {
  call.end(short_of_memory());
}

v1::HelloResponse hello(const Engine& engine, const std::filesystem::path& program,
                        const v1::HelloRequest& request) {
  v1::HelloResponse response;
  response.set_protocol_version(wire::kProtocolVersion);
  response.set_plan_format(kPlanFormat);
  response.set_version(SHADERD_VERSION);
  response.set_build_id(engine.build_id());
  response.set_pid(os::process_id());
  response.set_program(program.string());
  if (request.protocol_version() < wire::kOldestProtocolVersion ||
      (request.plan_format() != 0 && request.plan_format() != kPlanFormat)) {
    const std::string message = fmt::format(
        "the client has protocol {} and plan format {}, but shaderd {} needs protocol {} or later and format "
        "{}",
        request.protocol_version(), request.plan_format(), SHADERD_VERSION, wire::kOldestProtocolVersion,
        kPlanFormat);
    wire::to_proto(Error{ErrorCode::VersionMismatch, message}, *response.mutable_error());
  }
  return response;
}

void check_game(const std::string& game) {
  if (game.size() > wire::kNameBytes)
    throw Error{ErrorCode::InvalidRequest, fmt::format("game has more than {} bytes", wire::kNameBytes)};
}

v1::NotePipelineResponse note(Engine& engine, const v1::NotePipelineRequest& request) {
  check_game(request.game());
  const v1::Pipeline& pipeline = request.pipeline();
  if (auto fault = wire::check_pipeline(pipeline.content_ids_size(), pipeline.state().size()))
    throw std::move(*fault);
  note_pipeline(engine, request);
  return {};
}

void send_known_variants(Engine& engine, const v1::PreloadRequest& request, IncomingCall& call) {
  check_game(request.game());
  if (!request.like().shader().code().empty()) {
    if (const auto invalid = wire::validate(request.like()))
      throw Error{ErrorCode::InvalidRequest, invalid->message};
  }
  preload(engine, request, [&](const v1::KnownVariant& known) {
    call.reply(known.SerializeAsString(), false);
    return call.await_room();
  });
  call.end(std::nullopt);
}

v1::StatusResponse status(Engine& engine) {
  v1::StatusResponse response;
  engine.report(response);
  response.set_version(SHADERD_VERSION);
  response.set_pid(os::process_id());
  return response;
}

v1::RestartWorkersResponse restart_workers(Engine& engine, const v1::RestartWorkersRequest& request) {
  const std::string before = engine.build_id();
  const auto restarted =
      engine.supervisor().restart(request.has_id() ? std::optional(request.id()) : std::nullopt);
  if (!restarted) throw Error(restarted.error());
  v1::RestartWorkersResponse response;
  response.set_restarted(*restarted);
  response.set_build_id(engine.build_id());
  response.set_build_changed(response.build_id() != before);
  return response;
}

v1::ListQuarantineResponse list_quarantine(Engine& engine) {
  v1::ListQuarantineResponse response;
  for (v1::QuarantineEntry& entry : engine.quarantine().list()) *response.add_entries() = std::move(entry);
  return response;
}

v1::ClearQuarantineResponse clear_quarantine(Engine& engine, const v1::ClearQuarantineRequest& request) {
  v1::ClearQuarantineResponse response;
  response.set_cleared(engine.quarantine().clear(request.id()));
  if (!request.id().empty() && response.cleared() == 0)
    throw Error{ErrorCode::InvalidRequest, "nothing is quarantined under that id"};
  return response;
}

v1::EchoResponse echo(const v1::EchoRequest& request) {
  if (request.reply_bytes() > limits::kMemoryBytes)
    throw Error{ErrorCode::InvalidRequest,
                fmt::format("reply_bytes is past the limit of {}", limits::kMemoryBytes)};
  v1::EchoResponse response;
  response.mutable_payload()->resize(request.reply_bytes());
  return response;
}

}  // namespace

Dispatcher::Dispatcher(const EngineOptions& options, std::function<void()> stop)
    : stop_(std::move(stop)),
      program_(os::own_file()),
      engine_(options, [this](const std::string& build_id) { announce(build_id); }) {
  if (const auto error = engine_.supervisor().await_ready()) throw std::runtime_error(error->message);
}

bool Dispatcher::may_block(Method method) {
  return method == Method::Preload || method == Method::Status || method == Method::RestartWorkers ||
         method == Method::ListQuarantine || method == Method::ClearQuarantine;
}

Dispatcher::Cancel Dispatcher::start(const std::shared_ptr<IncomingCall>& call, std::string_view request) {
  try {
    return route(call, request);
  } catch (const Error& refusal) {
    call->end(refusal);
  } catch (const std::bad_alloc&) {
    call->end(short_of_memory());
  }
  return nullptr;
}

Dispatcher::Cancel Dispatcher::route(const std::shared_ptr<IncomingCall>& call, std::string_view request) {
  if (call->method != Method::Status && call->method != Method::Hello) note_activity();
  switch (call->method) {
  case Method::Recompile:
    return cancellation_of(recompile(
        engine_, parsed<v1::RecompileRequest>(request), call->connection, call->deadline,
        [call](v1::RecompileResponse&& response) { send(*call, response); }, call->resources));
  case Method::Compile:
    return cancellation_of(compile_glsl(engine_, parsed<v1::GlslRequest>(request), call->connection,
                                        call->deadline, [call](v1::GlslResponse&& response) {
                                          if (response.has_error()) log_refusal(response.error().message());
                                          send(*call, response, response.last());
                                        }));
  case Method::Watch: return watch(call);
  case Method::Hello:
    send(*call, hello(engine_, program_, parsed<v1::HelloRequest>(request)));
    return nullptr;
  case Method::Preload:
    send_known_variants(engine_, parsed<v1::PreloadRequest>(request), *call);
    return nullptr;
  case Method::NotePipeline:
    send(*call, note(engine_, parsed<v1::NotePipelineRequest>(request)));
    return nullptr;
  case Method::Status: send(*call, status(engine_)); return nullptr;
  case Method::RestartWorkers:
    send(*call, restart_workers(engine_, parsed<v1::RestartWorkersRequest>(request)));
    return nullptr;
  case Method::ListQuarantine: send(*call, list_quarantine(engine_)); return nullptr;
  case Method::ClearQuarantine:
    send(*call, clear_quarantine(engine_, parsed<v1::ClearQuarantineRequest>(request)));
    return nullptr;
  case Method::Echo: send(*call, echo(parsed<v1::EchoRequest>(request))); return nullptr;
  case Method::Stop:
    send(*call, v1::StopResponse());
    stop_();
    return nullptr;
  }
  throw Error{ErrorCode::VersionMismatch, "the daemon lacks this call"};
}

Dispatcher::Cancel Dispatcher::cancellation_of(const std::shared_ptr<Waiter>& waiter) {
  return [this, weak = std::weak_ptr(waiter)] {
    if (const auto waiting = weak.lock()) engine_.scheduler().cancel(*waiting);
  };
}

Dispatcher::Cancel Dispatcher::watch(const std::shared_ptr<IncomingCall>& call) {
  const std::scoped_lock lock(mutex_);
  if (has_ended_watches_) throw shutting_down();
  call->reply(announcement_, false);
  watches_.insert(call);
  return [this, weak = std::weak_ptr(call)] {
    const auto watching = weak.lock();
    const std::scoped_lock cancelling(mutex_);
    if (watches_.erase(watching) != 0) watching->end(Error{ErrorCode::Cancelled, "the call was cancelled"});
    last_active_ = Clock::now();
  };
}

void Dispatcher::announce(const std::string& build_id) {
  v1::Event event;
  event.set_build_id(build_id);
  const std::scoped_lock lock(mutex_);
  announcement_ = event.SerializeAsString();
  for (const auto& call : watches_) call->reply(announcement_, false);
}

void Dispatcher::end_watches() {
  const std::scoped_lock lock(mutex_);
  has_ended_watches_ = true;
  for (const auto& call : std::exchange(watches_, {})) call->end(shutting_down());
}

void Dispatcher::note_activity() {
  const std::scoped_lock lock(mutex_);
  last_active_ = Clock::now();
}

Clock::duration Dispatcher::idle_time() {
  v1::QueueStatus queue;
  engine_.scheduler().report(queue);
  const std::scoped_lock lock(mutex_);
  if (!watches_.empty() || queue.waiting() + queue.running() != 0) last_active_ = Clock::now();
  return Clock::now() - last_active_;
}

}  // namespace shaderd::daemon
