#include "daemon/direct_server.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cstring>

#include "common/wire/direct.h"
#include "common/wire/socket.h"
#include "daemon/recompile.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {

class DirectServer::Line : public std::enable_shared_from_this<Line> {
 public:
  Line(Engine& engine, UniqueFd socket) : engine_(engine), socket_(std::move(socket)) {}

  void serve() {
    try {
      while (await_request() && start_call()) continue;
    } catch (const std::exception& failure) {
      spdlog::warn("a direct line failed: {}", failure.what());
    }
    hang_up();
    if (const auto call = call_.lock()) engine_.scheduler().cancel(*call);
  }

  // Hangs up as soon as no call is in progress.
  void close() {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    if (!busy_) hang_up();
  }

  // This also wakes the line's thread, wherever it waits.
  void hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

 private:
  // A socket's buffer takes this much without waiting for the reader.
  static constexpr size_t kShortReplyBytes = 64 << 10;

  // False if the client hangs up or speaks during a call.
  bool await_request() {
    while (true) {
      pollfd fds[] = {{socket_.get(), POLLIN}, {long_reply_event_.get(), POLLIN}};
      check_errno(TEMP_FAILURE_RETRY(poll(fds, 2, -1)), "wait for a request");
      if (fds[1].revents == 0) break;
      send_long_reply();
    }
    const std::scoped_lock lock(mutex_);
    return !closing_ && !std::exchange(busy_, true);
  }

  bool start_call() {
    std::string frame;
    wire::DirectHeader header;
    v1::RecompileRequest request;
    if (wire::receive_frame(socket_.get(), frame, {}, wire::kDirectRequestBytes) != wire::Transfer::Done ||
        frame.size() < sizeof header ||
        !request.ParseFromArray(&frame[sizeof header], static_cast<int>(frame.size() - sizeof header))) {
      return false;
    }
    std::memcpy(&header, frame.data(), sizeof header);
    const auto deadline = header.timeout_ms == 0
                              ? Clock::time_point::max()
                              : Clock::now() + std::chrono::milliseconds(header.timeout_ms);
    call_ = recompile(
        engine_, std::move(request), "direct", deadline,
        [line = shared_from_this()](v1::RecompileResponse&& response) { line->reply(response); },
        header.without_resources != 0 ? Resources::Omitted : Resources::Included);
    return true;
  }

  // This usually runs on a worker's thread. Sending from there saves waking the line's, but must never wait.
  void reply(const v1::RecompileResponse& response) {
    std::string frame = response.SerializeAsString();
    const std::scoped_lock lock(mutex_);
    if (frame.size() <= kShortReplyBytes)
      return end_call(wire::send_frame(socket_.get(), frame, wire::Patience{}));
    long_reply_ = std::move(frame);
    eventfd_write(long_reply_event_.get(), 1);
  }

  void send_long_reply() {
    eventfd_t ignored = 0;
    eventfd_read(long_reply_event_.get(), &ignored);
    std::unique_lock lock(mutex_);
    const std::string frame = std::move(long_reply_);
    lock.unlock();
    const wire::Transfer sent = wire::send_frame(socket_.get(), frame);
    lock.lock();
    end_call(sent);
  }

  // Expects the lock.
  void end_call(wire::Transfer sent) {
    busy_ = false;
    if (sent != wire::Transfer::Done || closing_) hang_up();
  }

  Engine& engine_;
  const UniqueFd socket_;
  const UniqueFd long_reply_event_ = make_event();
  std::weak_ptr<Waiter> call_;

  std::mutex mutex_;
  std::string long_reply_;
  bool busy_ = false;
  bool closing_ = false;
};

DirectServer::DirectServer(Engine& engine, std::filesystem::path socket)
    : engine_(engine), socket_(std::move(socket)) {
  std::error_code ignored;
  if (is_socket(symlink_status(socket_, ignored)) && !wire::is_live(socket_)) remove(socket_, ignored);
  listener_ = wire::listen_on(socket_);
  if (!listener_) {
    const std::string cause = std::generic_category().message(errno);
    spdlog::warn("cannot listen on {}, so misses will take longer: {}", socket_.string(), cause);
    return;
  }
  using std::filesystem::perms;
  permissions(socket_, perms::owner_read | perms::owner_write);
  acceptor_ = std::jthread([this] { accept_lines(); });
}

DirectServer::~DirectServer() {
  close(Clock::now());
  for (const Served& served : lines_) {
    served.thread.wait_until(drain_deadline_);
    served.line->hang_up();
  }
}

void DirectServer::close(Clock::time_point deadline) {
  if (!acceptor_.joinable()) return;
  drain_deadline_ = deadline;
  unlink(socket_.c_str());
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  listener_ = UniqueFd();
  for (const Served& served : lines_) served.line->close();
}

void DirectServer::accept_lines() {
  using namespace std::chrono_literals;
  while (true) {
    UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket && errno == EINVAL) return;  // the listener was shut down
    lines_.remove_if(
        [](const Served& served) { return served.thread.wait_for(0s) == std::future_status::ready; });
    if (!socket) {
      std::this_thread::sleep_for(10ms);  // for want of descriptors or memory
    } else if (lines_.size() < kMostLines) {
      try {
        const auto line = std::make_shared<Line>(engine_, std::move(socket));
        lines_.push_back({line, std::async(std::launch::async, &Line::serve, line)});
      } catch (const std::system_error& failure) {
        spdlog::warn("a direct line is refused: {}", failure.what());
      }
    }
  }
}

}  // namespace shaderd::daemon
