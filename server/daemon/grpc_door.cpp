#include "daemon/grpc_door.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <deque>
#include <fstream>
#include <semaphore>
#include <thread>

#include "common/wire/protocol.h"
#include "shaderd/v1/glsl_service.grpc.pb.h"
#include "shaderd/v1/service.grpc.pb.h"

// Calls that wait for something hold no thread. They use a completion queue rather than gRPC's callback
// interface, whose threads in 1.51 sleep for 100 ms after every idle second.
namespace shaderd::daemon {
namespace {

using grpc::StatusCode;
using Writer = grpc::ServerAsyncWriter<grpc::ByteBuffer>;

// Bounds what is being received, before the queue's own limits can apply.
constexpr size_t kReceiveBufferBytes = size_t{2} << 30;
constexpr int kBlockingCallThreads = 128;

// What to do when an operation completes. Every tag on the queue is a new one of these.
using Tag = std::function<void(bool ok)>;

void serve_queue(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) (*std::unique_ptr<Tag>(static_cast<Tag*>(tag)))(ok);
}

// Counts the calls that a drain waits for, and those that are yet to arrive.
class CallCount {
 public:
  std::shared_ptr<void> count_one() {
    add(1);
    return {nullptr, [this](void*) { add(-1); }};
  }
  void await_none() {
    std::unique_lock lock(mutex_);
    none_.wait(lock, [&] { return count_ == 0; });
  }

 private:
  void add(int change) {
    const std::scoped_lock lock(mutex_);
    if ((count_ += change) == 0) none_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable none_;
  int count_ = 0;
};

// Takes any method's calls as bytes. On the wire, a call with one reply is a stream of one.
template <typename Generated>
struct RawService final : Generated::AsyncService {
  using Generated::AsyncService::RequestAsyncServerStreaming;

  auto requester_of(const char* method, grpc::ServerCompletionQueue* queue) {
    const auto* service =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(Generated::service_full_name());
    return [this, queue, index = service->FindMethodByName(method)->index()](
               grpc::ServerContext* context, grpc::ByteBuffer* request, Writer* writer, Tag* tag) {
      RequestAsyncServerStreaming(index, context, request, writer, queue, queue, tag);
    };
  }
};

// What the calls of one method share.
struct Route {
  wire::Method method;
  std::function<void(grpc::ServerContext*, grpc::ByteBuffer*, Writer*, Tag*)> request;
  Dispatcher& dispatcher;
  CallCount& calls;
  std::counting_semaphore<>& free_threads;
};

grpc::Status status_of(wire::Method method, const Error& error) {
  const bool takes_id = method == wire::Method::RestartWorkers || method == wire::Method::ClearQuarantine;
  switch (error.code) {
  case ErrorCode::InvalidRequest:
    return {takes_id ? StatusCode::NOT_FOUND : StatusCode::INVALID_ARGUMENT, error.message};
  case ErrorCode::WorkerFailed: return {StatusCode::FAILED_PRECONDITION, error.message};
  case ErrorCode::LimitExceeded: return {StatusCode::RESOURCE_EXHAUSTED, error.message};
  case ErrorCode::Unavailable: return {StatusCode::UNAVAILABLE, error.message};
  case ErrorCode::Cancelled: return {StatusCode::CANCELLED, error.message};
  default: return {StatusCode::INTERNAL, error.message};
  }
}

// gRPC aborts where it cannot allocate, so it gets to copy no message.
grpc::ByteBuffer buffer_of(std::string message) {
  auto* owned = new std::string(std::move(message));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* string) { delete static_cast<std::string*>(string); }, owned);
  return {&slice, 1};
}

std::string bytes_of(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  buffer.Dump(&slices);
  std::string bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

// One call, kept alive by the dispatcher and by the tags that are out for it.
class GrpcCall final : public IncomingCall, public std::enable_shared_from_this<GrpcCall> {
 public:
  explicit GrpcCall(const Route& route) : route_(route), counted_(route.calls.count_one()) {}

  // Waits for a call of the method to arrive.
  void listen() {
    Tag* done = then([this](bool) { cancel_or_keep(nullptr); });
    context_.AsyncNotifyWhenDone(done);
    route_.request(&context_, &request_, &writer_, then([this, done](bool ok) {
      // gRPC never delivers the other tag for a call that did not start.
      if (!ok) return delete done;
      std::make_shared<GrpcCall>(route_)->listen();
      arrive();
    }));
  }

  void reply(std::string message, bool last) override {
    enqueue({buffer_of(std::move(message)), last ? std::optional(grpc::Status::OK) : std::nullopt});
  }
  void end(const std::optional<Error>& failure) override {
    enqueue({{}, failure ? status_of(method, *failure) : grpc::Status::OK});
  }
  bool await_room() override {
    std::unique_lock lock(mutex_);
    sent_.wait(lock, [&] { return unsent_.size() <= 1; });
    return !is_over_;
  }

 private:
  struct Output {
    grpc::ByteBuffer message;
    std::optional<grpc::Status> status;
  };

  Tag* then(auto action) {
    return new Tag([self = shared_from_this(), action](bool ok) { action(ok); });
  }

  void arrive() {
    method = route_.method;
    connection = context_.peer();
    if (const auto left = context_.deadline() - std::chrono::system_clock::now();
        left < std::chrono::hours(24))
      deadline = Clock::now() + left;
    if (!Dispatcher::may_block(method)) return dispatch();

    const Error too_many{ErrorCode::LimitExceeded, "the daemon has no thread for another such call"};
    if (!route_.free_threads.try_acquire()) return end(too_many);
    try {
      std::thread([self = shared_from_this()] {
        self->dispatch();
        self->route_.free_threads.release();
      }).detach();
    } catch (const std::system_error&) {
      route_.free_threads.release();
      end(too_many);
    }
  }

  void dispatch() try {
    const std::string request = bytes_of(request_);
    request_.Clear();
    if (auto cancel = route_.dispatcher.start(shared_from_this(), request)) cancel_or_keep(std::move(cancel));
  } catch (const std::bad_alloc&) {
    end(short_of_memory());
  }

  // gRPC's word that the call is done may come before the dispatcher has returned the way to cancel it.
  void cancel_or_keep(Dispatcher::Cancel cancel) {
    std::unique_lock lock(mutex_);
    is_done_ |= !cancel;
    if (cancel) cancel_ = std::move(cancel);
    if (!is_done_ || !cancel_) return;
    lock.unlock();
    cancel_();
  }

  // gRPC takes one write at a time.
  void enqueue(Output output) {
    const std::scoped_lock lock(mutex_);
    if (is_over_) return;
    unsent_.push_back(std::move(output));
    is_over_ = unsent_.back().status.has_value();
    if (unsent_.size() == 1) write_next();
  }

  void write_next() {
    const auto& [message, status] = unsent_.front();
    if (status && message.Valid()) return writer_.WriteAndFinish(message, {}, *status, then([](bool) {}));
    if (status) return writer_.Finish(*status, then([](bool) {}));
    writer_.Write(message, then([this](bool ok) {
                    const std::scoped_lock lock(mutex_);
                    ok ? unsent_.pop_front() : unsent_.clear();
                    is_over_ |= !ok;
                    if (!unsent_.empty()) write_next();
                    sent_.notify_all();
                  }));
  }

  const Route& route_;
  const std::shared_ptr<void> counted_;  // outlives gRPC's parts, which need the server
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  Writer writer_{&context_};

  std::mutex mutex_;
  std::condition_variable sent_;
  std::deque<Output> unsent_;
  bool is_over_ = false;  // nothing more may be written
  bool is_done_ = false;
  Dispatcher::Cancel cancel_;
};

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

}  // namespace

class GrpcDoor::State {
 public:
  State(Dispatcher& dispatcher, const Settings& settings) : drain_timeout_(settings.drain_timeout) {
    start_server(settings);
#define METHOD(number, service, name)                                                                \
  routes_.push_back({wire::Method::name,                                                             \
                     std::get<RawService<v1::service>>(services_).requester_of(#name, queue_.get()), \
                     dispatcher, calls_, free_threads_});
#include "common/wire/methods.def"
#undef METHOD
    // A hit is served on the thread that receives it, and may read the disk there.
    for (unsigned i = 0; i < std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U); ++i) {
      for (const Route& route : routes_) std::make_shared<GrpcCall>(route)->listen();
      threads_.emplace_back(serve_queue, std::ref(*queue_));
    }
  }

  ~State() {
    // Shutdown() would also wait for idle clients to acknowledge it, which takes them seconds.
    std::thread hang_up([this] {
      calls_.await_none();
      grpc_server_cancel_all_calls(server_->c_server());
    });
    server_->Shutdown(std::chrono::system_clock::now() + drain_timeout_);
    hang_up.join();
    queue_->Shutdown();
    for (std::thread& thread : threads_) thread.join();
  }

  grpc::Server& server() { return *server_; }

 private:
  void start_server(const Settings& settings) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    std::apply([&](auto&... service) { (builder.RegisterService(&service), ...); }, services_);
    builder.SetMaxReceiveMessageSize(wire::kMessageBytes);
    builder.SetResourceQuota(
        grpc::ResourceQuota().Resize(kReceiveBufferBytes).SetMaxThreads(kBlockingCallThreads));
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    int port = 0;
    if (!settings.listen.empty()) builder.AddListeningPort(settings.listen, mutual_tls(settings), &port);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) throw std::runtime_error("cannot listen on " + settings.listen);
    for (const char* name : {v1::Shaderd::service_full_name(), v1::Glsl::service_full_name()})
      server_->GetHealthCheckService()->SetServingStatus(name, true);
    if (port != 0) spdlog::info("listening on TCP port {} with mutual TLS", port);
  }

  const std::chrono::seconds drain_timeout_;
  CallCount calls_;
  std::counting_semaphore<> free_threads_{kBlockingCallThreads};
  std::tuple<RawService<v1::Shaderd>, RawService<v1::Glsl>> services_;
  std::vector<Route> routes_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::thread> threads_;
};

GrpcDoor::GrpcDoor(Dispatcher& dispatcher, const Settings& settings)
    : state_(std::make_unique<State>(dispatcher, settings)) {}
GrpcDoor::~GrpcDoor() = default;

void GrpcDoor::adopt(os::Socket connection) {
  grpc::AddInsecureChannelFromFd(&state_->server(), connection.release());
}

void GrpcDoor::report_not_serving() { state_->server().GetHealthCheckService()->Shutdown(); }

}  // namespace shaderd::daemon
