#include "daemon/socket_door.h"

#include <spdlog/spdlog.h>

namespace shaderd::daemon {
namespace {

constexpr std::chrono::milliseconds kClaimCheckPeriod{250};
constexpr std::chrono::milliseconds kShortagePause{10};

}  // namespace

SocketDoor::SocketDoor(Dispatcher& dispatcher, SocketClaim& claim, Options options)
    : dispatcher_(dispatcher), claim_(claim), options_(std::move(options)) {
  claim_.listen();
  acceptor_ = std::thread([this] { accept_all(); });
}

SocketDoor::~SocketDoor() {
  close(Clock::now());
  for (Visitor& visitor : visitors_) {
    visitor.thread.wait_until(drain_deadline_);
    const std::scoped_lock lock(mutex_);
    if (visitor.session) visitor.session->hang_up();
  }
  for (const Visitor& visitor : visitors_) visitor.thread.wait();
}

void SocketDoor::close(Clock::time_point deadline) {
  if (!acceptor_.joinable()) return;
  drain_deadline_ = deadline;
  closing_.signal();
  acceptor_.join();
  claim_.stop_listening();
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const Visitor& visitor : visitors_) {
    if (visitor.session) visitor.session->drain();
  }
}

void SocketDoor::accept_all() {
  for (Clock::time_point next_check = Clock::now() + kClaimCheckPeriod;;) try {
      const os::Ready ready = os::wait({.socket = &claim_.listener(), .event = &closing_}, next_check);
      if (ready.event) return;
      visitors_.remove_if([](const Visitor& visitor) {
        return visitor.thread.wait_for(Clock::duration()) == std::future_status::ready;
      });
      if (ready.input) {
        std::error_code failure;
        os::Socket socket = os::accept_from(claim_.listener(), failure);
        failure ? std::this_thread::sleep_for(kShortagePause) : admit(std::move(socket));
      }
      if (Clock::now() < next_check) continue;
      next_check = Clock::now() + kClaimCheckPeriod;
      if (!claim_.renew()) return options_.on_displaced();
    } catch (const std::exception& failure) {
      spdlog::warn("cannot take a connection: {}", failure.what());
    }
}

void SocketDoor::admit(os::Socket socket) {
  if (visitors_.size() == kMostConnections)
    throw std::runtime_error(fmt::format("{} are open already", kMostConnections));
  std::list<Visitor> added(1);
  added.front().thread =
      std::async(std::launch::async, &SocketDoor::serve, this, std::ref(added.front()), std::move(socket));
  visitors_.splice(visitors_.end(), added);
}

void SocketDoor::serve(Visitor& visitor, os::Socket socket) {
  const Clock::time_point limit = Clock::now() + options_.patience;
  char first = 0;
  for (std::optional<size_t> seen; (seen = os::peek(socket, {&first, 1})) != 1;) {
    if (!seen || Clock::now() >= limit || os::wait({.socket = &socket, .event = &closing_}, limit).event)
      return;
  }

  std::unique_lock lock(mutex_);
  if (closed_) return;
  if (static_cast<uint8_t>(first) != wire::kFrameFormat) return options_.give_to_grpc(std::move(socket));
  const auto session = visitor.session =
      std::make_shared<FrameSession>(dispatcher_, std::move(socket), options_.patience);
  lock.unlock();
  session->serve();
  lock.lock();
  visitor.session.reset();
}

}  // namespace shaderd::daemon
