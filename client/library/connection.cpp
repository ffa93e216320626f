#include "library/connection.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "common/plan.h"
#include "common/wire/convert.h"
#include "common/wire/paths.h"
#include "common/wire/protocol.h"
#include "library/direct_lines.h"
#include "shaderd/v1/glsl_service.grpc.pb.h"
#include "shaderd/v1/service.grpc.pb.h"

namespace shaderd::library {
namespace {

using namespace std::chrono_literals;
using Shaderd = v1::Shaderd::Stub;

// One daemon's services.
struct Stub {
  Stub(const std::shared_ptr<grpc::Channel>& channel, std::unique_ptr<DirectLines> lines)
      : shaderd(channel), glsl(channel), direct(std::move(lines)) {}

  Shaderd shaderd;
  v1::Glsl::Stub glsl;
  const std::unique_ptr<DirectLines> direct;  // unless the daemon is remote
};

constexpr auto kHelloTimeout = 10s;
// Between attempts to connect: while a daemon starts, and while no call needs one.
constexpr auto kStartingPause = 2ms;
constexpr auto kIdlePause = 250ms;
// For how long a call that will not wait takes the last failure's word for it.
constexpr auto kFailureLifetime = 1s;
// Daemons that one call may outlive, in case it is what kills them.
constexpr int kRepeats = 8;
constexpr auto kRepeatPause = 5ms;
// Further GLSL requests wait here, so that a program may start any number without filling the daemon's queue.
constexpr size_t kMostStreams = 128;

Error unavailable(std::string message) { return {ErrorCode::Unavailable, std::move(message)}; }
Error cancelled() { return {ErrorCode::Cancelled, "the call was cancelled"}; }
Error too_late() { return {ErrorCode::DeadlineExceeded, "the daemon did not answer before the deadline"}; }
Error forked() { return unavailable("a client cannot reach the daemon after fork; create a new one"); }

Error error_of(const grpc::Status& status) {
  switch (status.error_code()) {
  case grpc::StatusCode::CANCELLED: return cancelled();
  case grpc::StatusCode::DEADLINE_EXCEEDED: return too_late();
  case grpc::StatusCode::UNAVAILABLE: return unavailable("lost the daemon: " + status.error_message());
  case grpc::StatusCode::RESOURCE_EXHAUSTED: return {ErrorCode::LimitExceeded, status.error_message()};
  case grpc::StatusCode::UNIMPLEMENTED: return {ErrorCode::VersionMismatch, "the daemon lacks this call"};
  case grpc::StatusCode::NOT_FOUND:
  case grpc::StatusCode::INVALID_ARGUMENT: return {ErrorCode::InvalidRequest, status.error_message()};
  case grpc::StatusCode::FAILED_PRECONDITION: return {ErrorCode::WorkerFailed, status.error_message()};
  default: return {ErrorCode::Internal, status.error_message()};
  }
}

void set_deadline(grpc::ClientContext& context, Deadline deadline) {
  context.set_deadline(std::chrono::system_clock::now() + (deadline - Clock::now()));
}

template <typename Response>
void set_error(Response& response, const Error& error) {
  response.Clear();
  wire::to_proto(error, *response.mutable_error());
}

// A draining daemon refuses a job in its reply, which is as good as having gone.
template <typename Response>
grpc::Status unless_draining(const grpc::Status& status, const Response& response) {
  const bool draining = status.ok() && response.error().code() == v1::ERROR_CODE_UNAVAILABLE;
  return draining ? grpc::Status(grpc::StatusCode::UNAVAILABLE, response.error().message()) : status;
}

grpc::ChannelArguments channel_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(wire::kMessageBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return arguments;
}

// Connecting here, not in gRPC, gives the exact cause of a failure, at once and with no back-off.
Result<std::shared_ptr<Stub>> dial(const std::string& path) {
  UniqueFd connected = wire::connect_to(path);
  if (!connected) {
    return unavailable(fmt::format("no daemon on {}: {}", path, std::generic_category().message(errno)));
  }
  auto direct = std::make_unique<DirectLines>(path, connected.get());
  const auto channel =
      grpc::CreateCustomInsecureChannelFromFd("shaderd", connected.release(), channel_arguments());
  return std::make_shared<Stub>(channel, std::move(direct));
}

Result<std::shared_ptr<Stub>> dial(const Remote& remote) {
  const auto tls = grpc::SslCredentials({remote.authority_certificate, remote.key, remote.certificate});
  return std::make_shared<Stub>(grpc::CreateCustomChannel(remote.address, tls, channel_arguments()), nullptr);
}

}  // namespace

class Connection::Link {
 public:
  Link(Endpoint endpoint, BuildListener on_build)
      : endpoint_(std::move(endpoint)), on_build_(std::move(on_build)), keeper_([this] { keep_up(); }) {}

  ~Link() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
      for (Call* call : calls_) call->cancel();
    }
    changed_.notify_all();
    keeper_.join();
    if (collector_.joinable()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return streams_ == 0; });
      lock.unlock();
      queue_->Shutdown();
      collector_.join();
    }
  }

  bool usable() const { return getpid() == process_; }

  bool connected() {
    if (!usable()) return false;
    const std::lock_guard lock(mutex_);
    return stub_ != nullptr;
  }

  void cancel(CallGroup& group) {
    if (!usable()) return;
    const std::lock_guard lock(mutex_);
    ++group.cancellations_;
    for (Call* call : calls_) {
      if (call->ticket.group == &group) call->cancel();
    }
    changed_.notify_all();
  }

  // Runs `attempt`, which takes a stub and a Call and gives a status, until a daemon sees it through.
  template <typename Attempt>
  std::optional<Error> invoke(Deadline deadline, const CallGroup* group, const Attempt& attempt) {
    if (!usable()) return forked();
    const Ticket ticket(group);
    for (int repeats = 0;; ++repeats) {
      const Result<std::shared_ptr<Stub>> stub = wait_for_daemon(deadline, ticket);
      if (!stub) return stub.error();
      Call call(*this, ticket, deadline);
      const grpc::Status status = attempt(**stub, call);
      if (status.ok()) return std::nullopt;
      if (ticket.cancelled()) return cancelled();
      if (!daemon_left(status)) return error_of(status);
      drop(*stub);
      if (repeats == kRepeats) return unavailable("lost the daemon: " + status.error_message());
      std::this_thread::sleep_until(std::min(deadline, Clock::now() + repeats * repeats * kRepeatPause));
    }
  }

  template <typename Request, typename Response>
  std::optional<Error> invoke(grpc::Status (Shaderd::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                              const Request& request, Response& response, Deadline deadline) {
    return invoke(deadline, nullptr, [&](Stub& stub, Call& call) {
      return (stub.shaderd.*method)(&call.context, request, &response);
    });
  }

  std::optional<Error> recompile(const v1::RecompileRequest& request, v1::RecompileResponse& response,
                                 Deadline deadline, RecompileOptions options) {
    return invoke(deadline, options.group, [&](Stub& stub, Call& call) {
      const wire::Transfer direct =
          stub.direct ? call.recompile(*stub.direct, request, response, deadline, options.with_resources)
                      : wire::Transfer::Closed;
      if (direct == wire::Transfer::TimedOut) return grpc::Status(grpc::StatusCode::DEADLINE_EXCEEDED, "");
      if (direct == wire::Transfer::Done) return unless_draining(grpc::Status::OK, response);
      // Whatever kept the line from answering, gRPC either gets past it or names it.
      return unless_draining(stub.shaderd.Recompile(&call.context, request, &response), response);
    });
  }

  Result<bool> start(const v1::RecompileRequest& request, Deadline deadline, const CallGroup& group,
                     Completion done) {
    if (!usable()) return forked();
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Stub> stub = stub_;
    if (!stub) {
      if (failure_ && Clock::now() < failed_at_ + kFailureLifetime) return *failure_;
      demand();
      if (failure_) return *failure_;
      return false;
    }
    start_collector();
    lock.unlock();

    auto job = std::make_unique<Job>(*this, Ticket(&group), deadline);
    job->stub = stub;
    job->done = std::move(done);
    job->reader = stub->shaderd.AsyncRecompile(&job->context, request, &*queue_);
    Job* const tag = job.release();
    tag->reader->Finish(&tag->response, &tag->status, static_cast<Operation*>(tag));
    return true;
  }

  void start(std::shared_ptr<const v1::GlslRequest> request, const CallGroup& group, GlslListener listener) {
    Order order{std::move(request), Ticket(&group), std::move(listener)};
    if (!usable()) return order.fail(forked());
    enqueue(std::move(order));
    dispatch();
  }

 private:
  // Tells whether a group has been cancelled since a call began.
  struct Ticket {
    explicit Ticket(const CallGroup* owner) : group(owner), seen(owner ? owner->cancellations_.load() : 0) {}
    bool cancelled() const { return group != nullptr && group->cancellations_ != seen; }

    const CallGroup* group;
    uint64_t seen;
  };

  // A call that other threads can find, to cancel it.
  struct Call {
    Call(Link& owner, Ticket origin, std::optional<Deadline> deadline) : link(owner), ticket(origin) {
      if (deadline) set_deadline(context, *deadline);
      const std::lock_guard lock(link.mutex_);
      place = link.calls_.insert(link.calls_.end(), this);
      if (link.stopping_ || ticket.cancelled()) context.TryCancel();
    }
    ~Call() {
      const std::lock_guard lock(link.mutex_);
      link.calls_.erase(place);
    }

    wire::Transfer recompile(DirectLines& lines, const v1::RecompileRequest& request,
                             v1::RecompileResponse& response, Deadline deadline, bool with_resources) {
      UniqueFd taken = lines.take();
      std::unique_lock lock(link.mutex_);
      if (!taken || link.stopping_ || ticket.cancelled()) return wire::Transfer::Closed;
      line = std::move(taken);
      lock.unlock();
      const wire::Transfer transfer =
          DirectLines::call(line.get(), request, response, deadline, with_resources);
      lock.lock();
      taken = std::move(line);
      if (transfer == wire::Transfer::Done && !ticket.cancelled()) lines.put_back(std::move(taken));
      return transfer;
    }

    // Expects the lock.
    void cancel() {
      context.TryCancel();
      if (line) shutdown(line.get(), SHUT_RDWR);
    }

    Link& link;
    const Ticket ticket;
    grpc::ClientContext context;
    UniqueFd line;  // while the call is on a direct one
    std::list<Call*>::iterator place;
  };

  // A tag on the completion queue. It deletes itself after its last event.
  struct Operation {
    virtual ~Operation() = default;
    virtual void proceed(bool ok) = 0;
  };

  struct Job final : Call, Operation {
    using Call::Call;

    void proceed(bool) override {
      const std::unique_ptr<Job> owner(this);
      if (ticket.cancelled()) {
        set_error(response, cancelled());
      } else if (daemon_left(status)) {
        set_error(response, unavailable("lost the daemon: " + status.error_message()));
      } else if (!status.ok()) {
        set_error(response, error_of(status));
      }
      if (response.error().code() == v1::ERROR_CODE_UNAVAILABLE) link.drop(stub);
      done(response);
    }

    std::shared_ptr<Stub> stub;
    std::unique_ptr<grpc::ClientAsyncResponseReader<v1::RecompileResponse>> reader;
    v1::RecompileResponse response;
    grpc::Status status;
    Completion done;
  };

  // A GLSL request, until its listener has had the last response.
  struct Order {
    void fail(const Error& error) const {
      v1::GlslResponse response;
      set_error(response, error);
      response.set_last(true);
      listener(response);
    }

    std::shared_ptr<const v1::GlslRequest> request;
    Ticket ticket;
    GlslListener listener;
    int repeats = 0;
  };

  // One attempt at an order.
  class Stream final : Call, Operation {
   public:
    Stream(Link& owner, Order order, std::shared_ptr<Stub> stub)
        : Call(owner, order.ticket, std::nullopt), order_(std::move(order)), stub_(std::move(stub)) {
      reader_ = stub_->glsl.PrepareAsyncCompile(&context, *order_.request, &*link.queue_);
    }

    void begin() { reader_->StartCall(tag()); }

   private:
    enum class Awaited : uint8_t { Start, Response, Status };

    Operation* tag() { return this; }

    void proceed(bool ok) override {
      if (awaited_ == Awaited::Status) return link.retire(std::unique_ptr<Stream>(this));
      if (ok && awaited_ == Awaited::Response && !response_.last()) order_.listener(response_);
      awaited_ = ok && !response_.last() ? Awaited::Response : Awaited::Status;
      awaited_ == Awaited::Response ? reader_->Read(&response_, tag()) : reader_->Finish(&status_, tag());
    }

    friend Link;
    Order order_;
    const std::shared_ptr<Stub> stub_;
    std::unique_ptr<grpc::ClientAsyncReader<v1::GlslResponse>> reader_;
    Awaited awaited_ = Awaited::Start;
    v1::GlslResponse response_;
    grpc::Status status_;
  };

  // A daemon that shuts down cancels what it has not finished.
  static bool daemon_left(const grpc::Status& status) {
    return status.error_code() == grpc::StatusCode::UNAVAILABLE ||
           status.error_code() == grpc::StatusCode::CANCELLED;
  }

  // Expects the lock.
  void demand() {
    demanded_ = true;
    changed_.notify_all();
  }

  Result<std::shared_ptr<Stub>> wait_for_daemon(Deadline deadline, const Ticket& ticket) {
    std::unique_lock lock(mutex_);
    const uint64_t earlier_failures = failures_;
    while (!stub_) {
      if (ticket.cancelled()) return cancelled();
      if (failures_ != earlier_failures && failure_) return *failure_;
      if (!demanded_) demand();
      if (changed_.wait_until(lock, deadline) == std::cv_status::timeout && !stub_) return too_late();
    }
    return stub_;
  }

  void drop(const std::shared_ptr<Stub>& stub) {
    const std::lock_guard lock(mutex_);
    if (stub_ != stub) return;
    stub_.reset();
    if (watch_ != nullptr) watch_->TryCancel();
  }

  // Expects the lock.
  void start_collector() {
    if (collector_.joinable()) return;
    queue_.emplace();
    collector_ = std::thread([this] {
      void* tag = nullptr;
      for (bool ok = false; queue_->Next(&tag, &ok);) static_cast<Operation*>(tag)->proceed(ok);
    });
  }

  void enqueue(Order order) {
    const v1::Priority priority = order.request->call().priority();
    const int rank = priority == v1::PRIORITY_DRAW ? 0 : priority == v1::PRIORITY_NORMAL ? 1 : 2;
    const std::lock_guard lock(mutex_);
    orders_.emplace(rank, std::move(order));
  }

  // Sends as many orders as may be in progress.
  void dispatch() {
    std::unique_lock lock(mutex_);
    while (!orders_.empty() && streams_ < kMostStreams && !stopping_) {
      if (!stub_) return demand();
      Order order = std::move(orders_.extract(orders_.begin()).mapped());
      const std::shared_ptr<Stub> stub = stub_;
      const bool wanted = !order.ticket.cancelled();
      if (wanted) ++streams_;
      start_collector();
      lock.unlock();
      wanted ? (new Stream(*this, std::move(order), stub))->begin() : order.fail(cancelled());
      lock.lock();
    }
  }

  void retire(std::unique_ptr<Stream> stream) {
    Order order = std::move(stream->order_);
    const grpc::Status status = unless_draining(stream->status_, stream->response_);
    if (order.ticket.cancelled()) {
      order.fail(cancelled());
    } else if (daemon_left(status)) {
      drop(stream->stub_);
      order.repeats++ < kRepeats ? enqueue(std::move(order))
                                 : order.fail(unavailable("lost the daemon: " + status.error_message()));
    } else if (status.ok() && stream->response_.last()) {
      order.listener(stream->response_);
    } else {
      order.fail(error_of(status));
    }
    stream.reset();
    {
      const std::lock_guard lock(mutex_);
      if (--streams_ == 0) changed_.notify_all();
    }
    dispatch();
  }

  // The rest runs on the keeper thread.

  void keep_up() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      const bool demanded = demanded_;
      lock.unlock();
      const std::optional<Error> failure = hold_session(demanded);
      lock.lock();
      if (failure && demanded) {
        failure_ = failure;
        failed_at_ = Clock::now();
        ++failures_;
        demanded_ = false;
        changed_.notify_all();
        const std::multimap<int, Order> stranded = std::exchange(orders_, {});
        lock.unlock();
        for (const auto& [rank, order] : stranded) order.fail(*failure);
        lock.lock();
      }
      changed_.wait_for(lock, kIdlePause, [&] { return stopping_ || demanded_; });
    }
  }

  // Returns when the daemon has gone, or with the reason why there was none.
  std::optional<Error> hold_session(bool demanded) try {
    const Result<std::shared_ptr<Stub>> stub =
        endpoint_.remote ? greet(dial(*endpoint_.remote)) : reach(demanded);
    if (!stub) return stub.error();
    watch(*stub);
    return std::nullopt;
  } catch (const std::exception& error) {
    return Error{ErrorCode::Internal, error.what()};
  }

  Result<std::shared_ptr<Stub>> reach(bool demanded) {
    const std::filesystem::path path = endpoint_.socket.empty() ? default_socket_ : endpoint_.socket;
    if (path.native().size() > wire::kSocketPathBytes) {
      return unavailable(fmt::format("the socket path {} is over the limit of {} bytes", path.string(),
                                     wire::kSocketPathBytes));
    }
    if (endpoint_.socket.empty()) {
      if (const auto error = wire::ensure_private_directory(path.parent_path())) {
        return unavailable(error->message);
      }
    }
    std::optional<Launcher> launcher;
    while (true) {
      Result<std::shared_ptr<Stub>> stub = greet(dial(path));
      if (stub || stub.error().code != ErrorCode::Unavailable || !demanded || !endpoint_.start) return stub;
      if (!launcher) launcher.emplace(*endpoint_.start, path);
      if (auto error = launcher->advance()) return *error;
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, kStartingPause, [&] { return stopping_; })) return cancelled();
    }
  }

  Result<std::shared_ptr<Stub>> greet(const Result<std::shared_ptr<Stub>>& dialled) {
    if (!dialled) return dialled.error();
    const std::shared_ptr<Stub>& stub = *dialled;
    v1::HelloRequest request;
    request.set_protocol_version(wire::kProtocolVersion);
    request.set_plan_format(kPlanFormat);
    v1::HelloResponse response;
    Call call(*this, Ticket(nullptr), Clock::now() + kHelloTimeout);
    const grpc::Status status = stub->shaderd.Hello(&call.context, request, &response);
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) return error_of(status);
    if (!status.ok()) return unavailable("the daemon does not answer: " + status.error_message());
    if (response.has_error()) return wire::from_proto(response.error());
    if (on_build_) on_build_(response.build_id());
    return stub;
  }

  void watch(const std::shared_ptr<Stub>& stub) {
    Call call(*this, Ticket(nullptr), std::nullopt);
    const auto events = stub->shaderd.Watch(&call.context, {});
    announce(stub, &call.context);
    dispatch();
    try {
      for (v1::Event event; events->Read(&event);) {
        if (on_build_) on_build_(event.build_id());
      }
    } catch (const std::exception&) {
      call.context.TryCancel();  // the next session announces the build again
    }
    announce(nullptr, nullptr);
    events->Finish();
  }

  void announce(std::shared_ptr<Stub> stub, grpc::ClientContext* watch) {
    const std::lock_guard lock(mutex_);
    if (stub) demanded_ = false;
    stub_ = std::move(stub);
    watch_ = watch;
    failure_.reset();
    changed_.notify_all();
  }

  const Endpoint endpoint_;
  const std::filesystem::path default_socket_ = wire::default_socket_path();
  const BuildListener on_build_;
  const pid_t process_ = getpid();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Stub> stub_;  // null while there is no daemon
  grpc::ClientContext* watch_ = nullptr;
  std::list<Call*> calls_;
  std::multimap<int, Order> orders_;  // unsent, the most urgent first
  size_t streams_ = 0;
  bool demanded_ = false;
  bool stopping_ = false;
  std::optional<Error> failure_;
  Deadline failed_at_;
  uint64_t failures_ = 0;

  std::optional<grpc::CompletionQueue> queue_;
  std::thread collector_;
  std::thread keeper_;
};

Connection::Connection(Endpoint endpoint, BuildListener on_build)
    : link_(std::make_unique<Link>(std::move(endpoint), std::move(on_build))) {}

Connection::~Connection() {
  // After fork the threads are gone, and the socket is still the parent's.
  if (!usable()) static_cast<void>(link_.release());
}

bool Connection::connected() const { return link_->connected(); }
bool Connection::usable() const { return link_->usable(); }
void Connection::cancel(CallGroup& group) { link_->cancel(group); }

std::optional<Error> Connection::connect(Deadline deadline) {
  return link_->invoke(deadline, nullptr, [](Stub&, auto&) { return grpc::Status::OK; });
}

void Connection::recompile(const v1::RecompileRequest& request, v1::RecompileResponse& response,
                           Deadline deadline, RecompileOptions options) {
  if (const auto failure = link_->recompile(request, response, deadline, options))
    set_error(response, *failure);
}

Result<bool> Connection::start_recompile(const v1::RecompileRequest& request, Deadline deadline,
                                         const CallGroup& group, Completion done) {
  return link_->start(request, deadline, group, std::move(done));
}

void Connection::compile_glsl(const v1::GlslRequest& request, v1::GlslResponse& response, Deadline deadline) {
  const auto failure = link_->invoke(deadline, nullptr, [&](Stub& stub, auto& call) {
    const auto reader = stub.glsl.Compile(&call.context, request);
    while (reader->Read(&response) && !response.last()) continue;
    return unless_draining(reader->Finish(), response);
  });
  if (failure) set_error(response, *failure);
}

void Connection::start_glsl(std::shared_ptr<const v1::GlslRequest> request, const CallGroup& group,
                            GlslListener listener) {
  link_->start(std::move(request), group, std::move(listener));
}

std::optional<Error> Connection::preload(const v1::PreloadRequest& request, Deadline deadline,
                                         const std::function<void(const v1::KnownVariant&)>& receive) {
  return link_->invoke(deadline, nullptr, [&](Stub& stub, auto& call) {
    const auto reader = stub.shaderd.Preload(&call.context, request);
    for (v1::KnownVariant known; reader->Read(&known);) receive(known);
    return reader->Finish();
  });
}

std::optional<Error> Connection::call(const v1::StatusRequest& request, v1::StatusResponse& response,
                                      Deadline deadline) {
  return link_->invoke(&Shaderd::Status, request, response, deadline);
}

std::optional<Error> Connection::call(const v1::RestartWorkersRequest& request,
                                      v1::RestartWorkersResponse& response, Deadline deadline) {
  return link_->invoke(&Shaderd::RestartWorkers, request, response, deadline);
}

std::optional<Error> Connection::call(const v1::ListQuarantineRequest& request,
                                      v1::ListQuarantineResponse& response, Deadline deadline) {
  return link_->invoke(&Shaderd::ListQuarantine, request, response, deadline);
}

std::optional<Error> Connection::call(const v1::ClearQuarantineRequest& request,
                                      v1::ClearQuarantineResponse& response, Deadline deadline) {
  return link_->invoke(&Shaderd::ClearQuarantine, request, response, deadline);
}

std::optional<Error> Connection::call(const v1::EchoRequest& request, v1::EchoResponse& response,
                                      Deadline deadline) {
  return link_->invoke(&Shaderd::Echo, request, response, deadline);
}

}  // namespace shaderd::library
