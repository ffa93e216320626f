#include "library/local_link.h"

#include <fmt/core.h>

#include "common/os/files.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "common/wire/runtime.h"
#include "library/guard.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

using namespace std::chrono_literals;

// Between attempts to connect: while a daemon starts, and while no call needs one.
constexpr auto kStartingPause = 2ms;
constexpr auto kIdlePause = 250ms;
// For how long a call that will not wait takes the last failure's word for it.
constexpr auto kFailureLifetime = 1s;
// Each holds a thread of the daemon's.
constexpr size_t kMostIdleLines = 16;
constexpr uint32_t kHelloNumber = 1;
constexpr uint32_t kWatchNumber = 2;

Error forked() {
  return {ErrorCode::Unavailable, "a client cannot reach the daemon after fork; create a new one"};
}

Error no_daemon(const std::filesystem::path& socket, std::string_view cause) {
  return {ErrorCode::Unavailable, fmt::format("no daemon on {}: {}", os::text_of(socket), cause)};
}

}  // namespace

// One that other threads can find, to cancel it.
class LocalLink::WaitingCall {
 public:
  WaitingCall(LocalLink& link, const Call& call, Line& line) : link_(link), call_(call), line_(line) {
    const std::lock_guard lock(link_.mutex_);
    link_.waiting_calls_.push_back(this);
  }
  ~WaitingCall() {
    const std::lock_guard lock(link_.mutex_);
    std::erase(link_.waiting_calls_, this);
  }

  void interrupt_if_cancelled() const {
    if (call_.ticket.cancelled()) os::hang_up(line_.socket);
  }

  // Unless it succeeds, the line is unfit for another call.
  Attempt run(const Receive& receive) const try {
    line_.request(call_, Backlog::kFirstNumber);
    while (!call_.ticket.cancelled() && line_.out.flush(line_.socket)) {
      if (Clock::now() >= call_.deadline) return {too_late()};
      if (!os::wait({.socket = &line_.socket, .room = line_.out.bytes() != 0}, call_.deadline).input)
        continue;
      if (!line_.in.fill(line_.socket)) break;
      while (const std::optional<wire::Frame> frame = line_.in.next()) {
        if (!is_reply(*frame)) return {failure_in(*frame)};
        receive(frame->message);
        if (frame->header.kind == wire::FrameKind::LastReply) return {};
      }
    }
    return call_.ticket.cancelled() ? Attempt{cancelled()} : Attempt{lost_daemon(), true};
  } catch (const wire::MalformedFrame& malformed) {
    return {bad_response(malformed.what())};
  }

 private:
  LocalLink& link_;
  const Call& call_;
  Line& line_;
};

LocalLink::LocalLink(LocalEndpoint endpoint, BuildListener on_build)
    : endpoint_(std::move(endpoint)),
      default_socket_(os::default_socket_path()),
      on_build_(std::move(on_build)),
      thread_(os::start_thread([this] { keep_up(); })) {}

LocalLink::~LocalLink() {
  stopping_ = true;
  wake_.signal();
  thread_.join();
}

bool LocalLink::connected() const {
  if (!usable()) return false;
  const std::lock_guard lock(mutex_);
  return peer_ != nullptr;
}

Result<std::filesystem::path> LocalLink::connect(Deadline deadline) {
  const Result<std::shared_ptr<Peer>> peer = await_peer(deadline, Ticket());
  if (!peer) return peer.error();
  return (*peer)->socket;
}

std::optional<Error> LocalLink::outage() {
  if (!usable()) return forked();
  const std::lock_guard lock(mutex_);
  if (failure_ && Clock::now() >= failed_at_ + kFailureLifetime) demand();
  return failure_;
}

Transport::Attempt LocalLink::attempt(const Call& call, const Receive& receive) {
  const Result<std::shared_ptr<Peer>> found = await_peer(call.deadline, call.ticket);
  if (!found) return {found.error()};
  Peer& peer = **found;

  std::unique_ptr<Line> line;
  if (const std::lock_guard lock(mutex_); !peer.idle_lines.empty()) {
    line = std::move(peer.idle_lines.back());
    peer.idle_lines.pop_back();
  }
  if (!line) {
    std::error_code failure;
    os::Socket socket = os::connect_to(peer.socket, failure);
    if (os::means_nobody_listens(failure)) lose(*found);
    if (failure) return {no_daemon(peer.socket, failure.message()), os::means_nobody_listens(failure)};
    line = std::make_unique<Line>(std::move(socket));
  }

  const Attempt attempt = WaitingCall(*this, call, *line).run(receive);
  if (attempt.daemon_left) lose(*found);
  if (attempt.failure || call.ticket.cancelled() || line->in.next()) return attempt;
  const std::lock_guard lock(mutex_);
  if (peer.idle_lines.size() < kMostIdleLines) peer.idle_lines.push_back(std::move(line));
  return attempt;
}

void LocalLink::start(Backlog::Order order) {
  if (!usable()) return order.listener->fail(forked());
  {
    const std::lock_guard lock(mutex_);
    started_.push_back(std::move(order));
  }
  wake_.signal();
}

void LocalLink::cancel(CallGroup& group) noexcept {
  if (!usable()) return;
  {
    const std::lock_guard lock(mutex_);
    ++group.cancellations;
    for (const WaitingCall* call : waiting_calls_) call->interrupt_if_cancelled();
    changed_.notify_all();
  }
  if (!has_cancellations_.exchange(true)) wake_.signal();
}

Result<std::shared_ptr<LocalLink::Peer>> LocalLink::await_peer(Deadline deadline, const Ticket& ticket) {
  if (!usable()) return forked();
  std::unique_lock lock(mutex_);
  const uint64_t earlier_failures = failures_;
  while (!peer_) {
    if (ticket.cancelled()) return cancelled();
    if (failures_ != earlier_failures && failure_) return *failure_;
    demand();
    if (changed_.wait_until(lock, within_reach(deadline)) == std::cv_status::timeout && !peer_)
      return too_late();
  }
  return peer_;
}

void LocalLink::demand() {
  if (!demanded_.exchange(true)) wake_.signal();
}

void LocalLink::lose(const std::shared_ptr<Peer>& peer) {
  const std::lock_guard lock(mutex_);
  if (peer_ != peer) return;
  peer_.reset();
  wake_.signal();
}

void LocalLink::keep_up() {
  while (!stopping_) {
    try {
      const bool needed = is_needed();
      if (Result<Greeted> daemon = find_daemon(needed && endpoint_.may_start)) {
        serve(std::move(*daemon));
      } else if (needed) {
        give_up(daemon.error());
      }
    } catch (...) {
      give_up(current_error());
    }
    try {
      const Deadline next_try = Clock::now() + kIdlePause;
      while (!stopping_ && !is_needed() && Clock::now() < next_try) wait(nullptr, next_try);
    } catch (...) {
      give_up(current_error());
    }
  }
}

void LocalLink::give_up(Error error) noexcept {
  {
    const std::lock_guard lock(mutex_);
    peer_.reset();
    failure_ = copy_of(error);
    failed_at_ = Clock::now();
    ++failures_;
    demanded_ = false;
    changed_.notify_all();
  }
  backlog_.fail_all(error);
}

// The user's socket goes to the first daemon to take it. Where that is another installation's, this one's
// gets a socket of its own beside it.
Result<LocalLink::Greeted> LocalLink::find_daemon(bool may_start) {
  const bool is_users = endpoint_.socket.empty();
  const std::filesystem::path& asked = is_users ? default_socket_ : endpoint_.socket;
  if (asked.native().size() > os::kSocketPathBytes) {
    return Error{ErrorCode::Unavailable, fmt::format("the socket path {} is over the limit of {} bytes",
                                                     os::text_of(asked), os::kSocketPathBytes)};
  }
  if (is_users) {
    if (auto error = os::ensure_private_directory(asked.parent_path())) return *error;
  }
  const std::filesystem::path program = is_users ? installed_program(endpoint_.daemon) : "";
  const std::filesystem::path own_socket = program.empty() ? "" : socket_of_installation(asked, program);

  std::optional<Launcher> launcher;
  while (!stopping_) {
    if (!own_socket.empty()) {
      if (Result<Greeted> own = greet(own_socket)) return own;
    }
    Result<Greeted> found = greet(asked);
    const bool is_anothers =
        !own_socket.empty() && endpoint_.may_start &&
        (found ? found->program != program : found.error().code == ErrorCode::VersionMismatch);
    if (is_anothers) found = no_daemon(own_socket, "none has been started");
    if (found || found.error().code != ErrorCode::Unavailable || !may_start) return found;

    const std::filesystem::path& socket = is_anothers ? own_socket : asked;
    if (!launcher || launcher->socket() != socket) launcher.emplace(endpoint_.daemon, socket);
    if (auto error = launcher->advance()) return *error;
    wait(nullptr, Clock::now() + kStartingPause);
  }
  return cancelled();
}

// A daemon that has been stopped may yet go on, so only the calls' own deadlines limit the wait.
Result<LocalLink::Greeted> LocalLink::greet(const std::filesystem::path& socket) try {
  std::error_code failure;
  os::Socket connected = os::connect_to(socket, failure);
  if (failure) return no_daemon(socket, failure.message());
  auto line = std::make_unique<Line>(std::move(connected));
  line->request(hello(Deadline::max()), kHelloNumber);

  std::optional<wire::Frame> frame;
  while (!(frame = line->in.next())) {
    if (stopping_) return cancelled();
    if (!line->out.flush(line->socket) || (wait(line.get()) && !line->in.fill(line->socket)))
      return no_daemon(socket, "it hung up");
  }
  if (!is_reply(*frame)) return failure_in(*frame).value_or(bad_response("it has no greeting"));
  v1::HelloResponse response;
  if (!wire::parse(frame->message, response)) return bad_response("its greeting is malformed");
  if (response.has_error()) return wire::from_proto(response.error());
  return Greeted{std::move(line), socket, os::path_of(response.program()), response.build_id()};
} catch (const wire::MalformedFrame&) {
  return Error{ErrorCode::VersionMismatch,
               fmt::format("what listens on {} is no shaderd of protocol {} or later; stop it",
                           os::text_of(socket), wire::kFirstVersionWithFrames)};
}

// Returns when the daemon has gone.
void LocalLink::serve(Greeted daemon) {
  Line& line = *daemon.line;
  on_build_(daemon.build_id);
  line.request({wire::Method::Watch}, kWatchNumber);
  const auto peer = std::make_shared<Peer>(Peer{std::move(daemon.socket)});
  {
    const std::lock_guard lock(mutex_);
    peer_ = peer;
    failure_.reset();
    demanded_ = false;
    changed_.notify_all();
  }
  while (!stopping_ && connected() && backlog_.send(line) && (!wait(&line) || receive_from(line))) continue;
  lose(peer);
  backlog_.take_back();
}

// Returns false if the daemon has gone, or is going.
bool LocalLink::receive_from(Line& line) {
  if (!line.in.fill(line.socket)) return false;
  while (const std::optional<wire::Frame> frame = line.in.next()) {
    if (frame->header.call != kWatchNumber) {
      backlog_.deliver(*frame);
    } else if (v1::Event event;
               frame->header.kind == wire::FrameKind::Reply && wire::parse(frame->message, event)) {
      on_build_(event.build_id());
    } else {
      return false;
    }
  }
  return true;
}

// The thread's only wait, so that calls start, expire and are cancelled whatever else it is doing. Returns
// whether the line has input.
bool LocalLink::wait(Line* line, Deadline until) {
  const os::Ready ready = os::wait({.socket = line != nullptr ? &line->socket : nullptr,
                                    .room = line != nullptr && line->out.bytes() != 0,
                                    .event = &wake_},
                                   std::min(until, backlog_.next_deadline()));
  if (ready.event) wake_.clear();
  bool has_ended_calls = has_cancellations_.exchange(false);
  {
    const std::lock_guard lock(mutex_);
    for (const Backlog::Order& order : started_) has_ended_calls |= order.call.ticket.cancelled();
    backlog_.take(started_);
  }
  if (has_ended_calls || Clock::now() >= backlog_.next_deadline()) backlog_.sweep(line);
  return ready.input;
}

}  // namespace shaderd::library
