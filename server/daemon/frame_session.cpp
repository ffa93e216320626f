#include "daemon/frame_session.h"

#include <spdlog/spdlog.h>

#include "common/wire/convert.h"

namespace shaderd::daemon {

using wire::FrameKind;

class FrameSession::Call final : public IncomingCall {
 public:
  Call(std::shared_ptr<FrameSession> session, const wire::FrameHeader& header)
      : session_(std::move(session)), number_(header.call) {
    method = header.method;
    connection = session_->name_;
    if (header.timeout_ms != 0) deadline = Clock::now() + std::chrono::milliseconds(header.timeout_ms);
    if (header.without_resources != 0) resources = Resources::Omitted;
  }

  void reply(std::string message, bool last) override {
    session_->send({.kind = last ? FrameKind::LastReply : FrameKind::Reply, .call = number_},
                   std::move(message));
  }

  void end(const std::optional<Error>& failure) override {
    v1::Error error;
    if (failure) wire::to_proto(*failure, error);
    session_->send({.kind = failure ? FrameKind::Failure : FrameKind::End, .call = number_},
                   error.SerializeAsString());
  }

  bool await_room() override { return session_->await_room(); }

 private:
  const std::shared_ptr<FrameSession> session_;
  const uint32_t number_;
};

FrameSession::FrameSession(Dispatcher& dispatcher, os::Socket socket, Clock::duration patience)
    : dispatcher_(dispatcher),
      socket_(std::move(socket)),
      patience_(patience),
      name_(fmt::format("fd:{}", socket_.get())) {}

void FrameSession::serve() {
  try {
    while (exchange()) continue;
  } catch (const std::exception& failure) {
    spdlog::warn("a connection is dropped: {}", failure.what());
  }
  hang_up();
  in_ = {};
  std::unique_lock lock(mutex_);
  const auto calls = std::exchange(calls_, {});
  lock.unlock();
  for (const auto& [number, cancel] : calls) {
    if (cancel) cancel();
  }
}

void FrameSession::drain() {
  const std::scoped_lock lock(mutex_);
  draining_ = true;
  wake_.signal();
}

// Returns false when the connection is over.
bool FrameSession::exchange() {
  std::unique_lock lock(mutex_);
  if (!out_.flush(socket_) || (draining_ && calls_.empty() && out_.bytes() == 0)) return false;
  const size_t unsent = out_.bytes();
  lock.unlock();

  const bool has_room = unsent < kUnsentBytes;
  if (has_room) {
    if (const std::optional<wire::Frame> frame = in_.next()) {
      handle(*frame);
      last_input_ = Clock::now();
      return true;
    }
  }
  const auto limit =
      has_room && !in_.is_between_frames() ? last_input_ + patience_ : Clock::time_point::max();
  const os::Ready ready =
      os::wait({.socket = &socket_, .input = has_room, .room = unsent != 0, .event = &wake_}, limit);
  if (ready.event) wake_.clear();
  if (!ready.input) return Clock::now() < limit;
  last_input_ = Clock::now();
  return in_.fill(socket_);
}

void FrameSession::handle(const wire::Frame& frame) {
  const uint32_t number = frame.header.call;
  std::unique_lock lock(mutex_);
  if (frame.header.kind == FrameKind::Cancel) {
    const auto call = calls_.find(number);
    const Dispatcher::Cancel cancel = call != calls_.end() ? call->second : nullptr;
    lock.unlock();
    if (cancel) cancel();
    return;
  }
  if (frame.header.kind != FrameKind::Request || !calls_.try_emplace(number).second)
    throw wire::MalformedFrame("a frame is neither a new request nor a cancellation");
  lock.unlock();

  Dispatcher::Cancel cancel =
      dispatcher_.start(std::make_shared<Call>(shared_from_this(), frame.header), frame.message);
  lock.lock();
  if (const auto call = calls_.find(number); call != calls_.end()) call->second = std::move(cancel);
}

void FrameSession::send(wire::FrameHeader header, std::string message) {
  const std::scoped_lock lock(mutex_);
  if (!calls_.contains(header.call)) return;
  out_.push(header, std::make_shared<const std::string>(std::move(message)));
  if (header.kind != FrameKind::Reply) calls_.erase(header.call);
  if (!out_.flush(socket_) || out_.bytes() != 0 || draining_) wake_.signal();
}

// Only a call that blocks uses this, and that runs on the session's own thread.
bool FrameSession::await_room() {
  while (true) {
    {
      const std::scoped_lock lock(mutex_);
      if (!out_.flush(socket_)) return false;
      if (out_.bytes() == 0) return true;
    }
    os::wait({.socket = &socket_, .input = false, .room = true});
  }
}

}  // namespace shaderd::daemon
