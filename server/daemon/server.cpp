#include "daemon/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <spdlog/spdlog.h>

#include <deque>
#include <fstream>
#include <set>
#include <thread>

#include "common/limits.h"
#include "common/plan.h"
#include "common/wire/convert.h"
#include "common/wire/direct.h"
#include "common/wire/protocol.h"
#include "common/wire/validate.h"
#include "daemon/async_call.h"
#include "daemon/call.h"
#include "daemon/direct_server.h"
#include "daemon/glsl.h"
#include "daemon/preload.h"
#include "daemon/recompile.h"
#include "shaderd/v1/glsl_service.grpc.pb.h"
#include "shaderd/v1/service.grpc.pb.h"

namespace shaderd::daemon {
namespace {

using grpc::ServerContext;
using grpc::StatusCode;

// Bounds what is being received, before the queue's own limits can apply.
constexpr size_t kReceiveBufferBytes = size_t{2} << 30;
constexpr int kBlockingCallThreads = 128;

using AsyncMethods = v1::Shaderd::WithAsyncMethod_Recompile<
    v1::Shaderd::WithAsyncMethod_Echo<v1::Shaderd::WithAsyncMethod_Watch<v1::Shaderd::Service>>>;

// The methods that are rare enough to have a thread each.
class Service final : public AsyncMethods {
 public:
  Service(Engine& engine, Traffic& traffic) : engine_(engine), traffic_(traffic) {}

  grpc::Status Hello(ServerContext*, const v1::HelloRequest* request, v1::HelloResponse* response) override {
    response->set_protocol_version(wire::kProtocolVersion);
    response->set_plan_format(kPlanFormat);
    response->set_version(SHADERD_VERSION);
    response->set_build_id(engine_.build_id());
    response->set_pid(getpid());
    if (request->protocol_version() < wire::kOldestProtocolVersion ||
        (request->plan_format() != 0 && request->plan_format() != kPlanFormat)) {
      const std::string message = fmt::format(
          "the client has protocol {} and plan format {}, but shaderd {} needs protocol {} or later and "
          "format {}",
          request->protocol_version(), request->plan_format(), SHADERD_VERSION, wire::kOldestProtocolVersion,
          kPlanFormat);
      wire::to_proto(Error{ErrorCode::VersionMismatch, message}, *response->mutable_error());
    }
    return {};
  }

  grpc::Status Preload(ServerContext*, const v1::PreloadRequest* request,
                       grpc::ServerWriter<v1::KnownVariant>* writer) override {
    if (request->game().size() > wire::kNameBytes) {
      return {StatusCode::INVALID_ARGUMENT, fmt::format("game has more than {} bytes", wire::kNameBytes)};
    }
    if (!request->like().shader().code().empty()) {
      if (const auto invalid = wire::validate(request->like()))
        return {StatusCode::INVALID_ARGUMENT, invalid->message};
    }
    const Traffic::Visit visit(traffic_);
    preload(engine_, *request, [&](const v1::KnownVariant& known) { return writer->Write(known); });
    return {};
  }

  grpc::Status Status(ServerContext*, const v1::StatusRequest*, v1::StatusResponse* response) override {
    engine_.report(*response);
    response->set_version(SHADERD_VERSION);
    response->set_pid(getpid());
    return {};
  }

  grpc::Status RestartWorkers(ServerContext*, const v1::RestartWorkersRequest* request,
                              v1::RestartWorkersResponse* response) override {
    const Traffic::Visit visit(traffic_);
    const std::string before = engine_.build_id();
    const auto restarted =
        engine_.supervisor().restart(request->has_id() ? std::optional(request->id()) : std::nullopt);
    if (!restarted) {
      const bool unknown = restarted.error().code == ErrorCode::InvalidRequest;
      return {unknown ? StatusCode::NOT_FOUND : StatusCode::FAILED_PRECONDITION, restarted.error().message};
    }
    response->set_restarted(*restarted);
    response->set_build_id(engine_.build_id());
    response->set_build_changed(response->build_id() != before);
    return {};
  }

  grpc::Status ListQuarantine(ServerContext*, const v1::ListQuarantineRequest*,
                              v1::ListQuarantineResponse* response) override {
    for (v1::QuarantineEntry& entry : engine_.quarantine().list())
      *response->add_entries() = std::move(entry);
    return {};
  }

  grpc::Status ClearQuarantine(ServerContext*, const v1::ClearQuarantineRequest* request,
                               v1::ClearQuarantineResponse* response) override {
    response->set_cleared(engine_.quarantine().clear(request->id()));
    if (request->id().empty() || response->cleared() != 0) return {};
    return {StatusCode::NOT_FOUND, "nothing is quarantined under that id"};
  }

 private:
  Engine& engine_;
  Traffic& traffic_;
};

class WatchCall;

// The clients that want to hear of a new build.
class Watchers {
 public:
  void add(const std::shared_ptr<WatchCall>& call);
  void remove(const std::shared_ptr<WatchCall>& call);
  void announce(const std::string& build_id);
  void close();

 private:
  std::mutex mutex_;
  std::set<std::shared_ptr<WatchCall>> calls_;
  std::string build_id_;
  bool closed_ = false;
};

// What every asynchronous call needs.
struct Desk {
  Engine& engine;
  Service& service;
  v1::Glsl::AsyncService& glsl;
  grpc::ServerCompletionQueue& queue;
  Traffic& traffic;
  Watchers& watchers;
};

template <typename Self, typename Request, typename Writer, auto request_method>
class MethodCall : public AsyncCall {
 public:
  explicit MethodCall(const Desk& desk) : AsyncCall(desk.traffic), desk_(desk) {}

 protected:
  void request(Tag* tag) override {
    const auto ask = [&](auto& service) {
      (service.*request_method)(&context_, &request_, &writer_, &desk_.queue, &desk_.queue, tag);
    };
    if constexpr (std::is_same_v<Request, v1::GlslRequest>) {
      ask(desk_.glsl);
    } else {
      ask(desk_.service);
    }
  }
  std::shared_ptr<AsyncCall> successor() const override { return std::make_shared<Self>(desk_); }
  std::shared_ptr<Self> self() { return std::static_pointer_cast<Self>(shared_from_this()); }

  const Desk desk_;
  Request request_;
  Writer writer_{&context_};
};

class EchoCall final
    : public MethodCall<EchoCall, v1::EchoRequest, grpc::ServerAsyncResponseWriter<v1::EchoResponse>,
                        &Service::RequestEcho> {
 public:
  using MethodCall::MethodCall;

 private:
  void start() override {
    if (request_.reply_bytes() > limits::kMemoryBytes) {
      const std::string message = fmt::format("reply_bytes is past the limit of {}", limits::kMemoryBytes);
      return writer_.FinishWithError({StatusCode::INVALID_ARGUMENT, message}, then_nothing());
    }
    v1::EchoResponse response;
    response.mutable_payload()->resize(request_.reply_bytes());
    writer_.Finish(response, {}, then_nothing());
  }
};

// A call that waits for jobs, and leaves the scheduler when it ends.
template <typename Self, typename Request, typename Writer, auto request_method>
class JobCall : public MethodCall<Self, Request, Writer, request_method> {
 public:
  using MethodCall<Self, Request, Writer, request_method>::MethodCall;

 protected:
  virtual std::shared_ptr<Waiter> submit(Clock::time_point deadline) = 0;

 private:
  void start() final {
    const auto left = this->context_.deadline() - std::chrono::system_clock::now();
    const auto waiter =
        submit(left > std::chrono::hours(24) ? Clock::time_point::max() : Clock::now() + left);
    std::unique_lock lock(mutex_);
    waiter_ = waiter;
    const bool ended_already = ended_;
    lock.unlock();
    if (ended_already) ended();
  }

  void ended() final {
    std::unique_lock lock(mutex_);
    ended_ = true;
    const auto waiter = waiter_.lock();
    lock.unlock();
    if (waiter) this->desk_.engine.scheduler().cancel(*waiter);
  }

  std::mutex mutex_;
  std::weak_ptr<Waiter> waiter_;
  bool ended_ = false;
};

class RecompileRpc final
    : public JobCall<RecompileRpc, v1::RecompileRequest,
                     grpc::ServerAsyncResponseWriter<v1::RecompileResponse>, &Service::RequestRecompile> {
 public:
  using JobCall::JobCall;

 private:
  std::shared_ptr<Waiter> submit(Clock::time_point deadline) override {
    return recompile(desk_.engine, std::move(request_), context_.peer(), deadline,
                     [this, alive = self()](v1::RecompileResponse&& response) {
                       writer_.Finish(response, {}, then_nothing());
                     });
  }
};

class GlslRpc final : public JobCall<GlslRpc, v1::GlslRequest, grpc::ServerAsyncWriter<v1::GlslResponse>,
                                     &v1::Glsl::AsyncService::RequestCompile> {
 public:
  using JobCall::JobCall;

 private:
  std::shared_ptr<Waiter> submit(Clock::time_point deadline) override {
    return compile_glsl(desk_.engine, std::move(request_), context_.peer(), deadline,
                        [this, alive = self()](v1::GlslResponse&& response) {
                          if (response.has_error()) log_refusal(response.error().message());
                          const std::scoped_lock lock(writing_);
                          unsent_.push_back(std::move(response));
                          if (unsent_.size() == 1) write_next();
                        });
  }

  // gRPC takes one write at a time.
  void write_next() {
    if (unsent_.front().last()) return writer_.WriteAndFinish(unsent_.front(), {}, {}, then_nothing());
    writer_.Write(unsent_.front(), then([this](bool) {
                    const std::scoped_lock lock(writing_);
                    unsent_.pop_front();
                    if (!unsent_.empty()) write_next();
                  }));
  }

  std::mutex writing_;
  std::deque<v1::GlslResponse> unsent_;
};

// A slow reader misses builds that have already been replaced, so nothing piles up for it.
class WatchCall final : public MethodCall<WatchCall, v1::WatchRequest, grpc::ServerAsyncWriter<v1::Event>,
                                          &Service::RequestWatch> {
 public:
  using MethodCall::MethodCall;

  void tell(const std::string& build_id) {
    const std::scoped_lock lock(mutex_);
    unsent_ = build_id;
    proceed();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    proceed();
  }

 private:
  void start() override {
    desk_.watchers.add(self());
    if (ended_) ended();
  }

  void ended() override {
    ended_ = true;
    desk_.watchers.remove(self());
  }

  void proceed() {
    if (busy_ || (!closing_ && unsent_.empty())) return;
    busy_ = true;
    if (closing_)
      return writer_.Finish({StatusCode::UNAVAILABLE, "the daemon is shutting down"}, then_nothing());
    v1::Event event;
    event.set_build_id(std::exchange(unsent_, {}));
    writer_.Write(event, then([this](bool ok) {
                    const std::scoped_lock lock(mutex_);
                    busy_ = !ok;
                    proceed();
                  }));
  }

  std::atomic<bool> ended_ = false;
  std::mutex mutex_;
  std::string unsent_;
  bool busy_ = false;  // an operation is in progress, or none may follow
  bool closing_ = false;
};

void Watchers::add(const std::shared_ptr<WatchCall>& call) {
  const std::scoped_lock lock(mutex_);
  if (closed_) return call->close();
  calls_.insert(call);
  call->tell(build_id_);
}

void Watchers::remove(const std::shared_ptr<WatchCall>& call) {
  const std::scoped_lock lock(mutex_);
  calls_.erase(call);
}

void Watchers::announce(const std::string& build_id) {
  const std::scoped_lock lock(mutex_);
  build_id_ = build_id;
  for (const auto& call : calls_) call->tell(build_id);
}

void Watchers::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const auto& call : std::exchange(calls_, {})) call->close();
}

std::string read_pem(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find("-----BEGIN") == std::string::npos)
    throw std::runtime_error("cannot read PEM from " + path.string());
  return text;
}

std::shared_ptr<grpc::ServerCredentials> mutual_tls(const Settings& settings) {
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = read_pem(settings.tls_client_authority);
  options.pem_key_cert_pairs.push_back({read_pem(settings.tls_key), read_pem(settings.tls_certificate)});
  return grpc::SslServerCredentials(options);
}

// gRPC percent-decodes the address.
std::string unix_address(const std::filesystem::path& socket) {
  std::string address = "unix:";
  for (const char c : socket.native()) address += c == '%' ? "%25" : std::string(1, c);
  return address;
}

}  // namespace

class Server::State {
 public:
  explicit State(const Settings& settings)
      : drain_timeout_(settings.drain_timeout),
        engine_(settings.engine, [this](const std::string& build_id) { watchers_.announce(build_id); }) {
    if (const auto error = engine_.supervisor().await_ready()) throw std::runtime_error(error->message);
    direct_.emplace(engine_, wire::direct_socket_path(settings.socket));
    listen(settings);
    const Desk desk{engine_, service_, glsl_, *queue_, traffic, watchers_};
    // A hit is served on the thread that receives it, and may read the disk there.
    for (unsigned i = 0; i < std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U); ++i) {
      std::make_shared<RecompileRpc>(desk)->listen();
      std::make_shared<GlslRpc>(desk)->listen();
      std::make_shared<EchoCall>(desk)->listen();
      std::make_shared<WatchCall>(desk)->listen();
      threads_.emplace_back(serve_queue, std::ref(*queue_));
    }
  }

  ~State() {
    server_->GetHealthCheckService()->Shutdown();
    watchers_.close();
    direct_->close(Clock::now() + drain_timeout_);
    // Shutdown() would also wait for idle clients to acknowledge it, which takes them seconds.
    std::thread hang_up([this] {
      traffic.await_none();
      grpc_server_cancel_all_calls(server_->c_server());
    });
    server_->Shutdown(std::chrono::system_clock::now() + drain_timeout_);
    hang_up.join();
    queue_->Shutdown();
    for (std::thread& thread : threads_) thread.join();
  }

  Traffic traffic;

 private:
  void listen(const Settings& settings) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.RegisterService(&service_);
    builder.RegisterService(&glsl_);
    builder.SetMaxReceiveMessageSize(wire::kMessageBytes);
    builder.SetResourceQuota(
        grpc::ResourceQuota().Resize(kReceiveBufferBytes).SetMaxThreads(kBlockingCallThreads));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(unix_address(settings.socket), grpc::InsecureServerCredentials());
    int port = 0;
    if (!settings.listen.empty()) builder.AddListeningPort(settings.listen, mutual_tls(settings), &port);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw std::runtime_error(fmt::format("cannot listen on {}{}{}", settings.socket.string(),
                                           settings.listen.empty() ? "" : " and ", settings.listen));
    }
    using std::filesystem::perms;
    std::filesystem::permissions(settings.socket, perms::owner_read | perms::owner_write);
    for (const char* name : {v1::Shaderd::service_full_name(), v1::Glsl::service_full_name()})
      server_->GetHealthCheckService()->SetServingStatus(name, true);
    if (port != 0) spdlog::info("listening on TCP port {} with mutual TLS", port);
    spdlog::info("listening on {} with {} workers", settings.socket.string(), settings.engine.workers.count);
  }

  const std::chrono::seconds drain_timeout_;
  Watchers watchers_;
  Engine engine_;
  std::optional<DirectServer> direct_;
  Service service_{engine_, traffic};
  v1::Glsl::AsyncService glsl_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::thread> threads_;
};

Server::Server(const Settings& settings) : state_(std::make_unique<State>(settings)) {}
Server::~Server() = default;

Clock::duration Server::idle_time() const { return state_->traffic.idle_time(); }

}  // namespace shaderd::daemon
