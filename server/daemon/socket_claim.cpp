#include "daemon/socket_claim.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "common/os/socket.h"

namespace shaderd::daemon {

SocketClaim::SocketClaim(std::filesystem::path socket)
    : socket_(std::move(socket)), lock_path_(socket_.string() + ".lock") {
  using namespace std::chrono_literals;
  constexpr auto kPatience = 60s;  // longer than a drain may take

  const std::string name = socket_.string();
  if (name.size() > os::kSocketPathBytes) {
    throw std::runtime_error(fmt::format("the socket path {} has {} bytes; the limit is {}", name,
                                         name.size(), os::kSocketPathBytes));
  }
  if (os::is_other_than_socket(socket_))
    throw std::runtime_error(fmt::format("{} exists and is not a socket", name));
  open_lock();

  // A holder that does not listen is either starting, and soon will, or draining, and soon lets go.
  const auto give_up = os::Clock::now() + kPatience;
  while (true) {
    const bool locked = lock_->try_lock();
    if (os::is_live(socket_))
      throw std::runtime_error(fmt::format("another daemon is already listening on {}", name));
    if (locked) break;
    if (os::Clock::now() > give_up)
      throw std::runtime_error(
          fmt::format("another daemon holds {} but does not listen", lock_path_.string()));
    std::this_thread::sleep_for(10ms);
  }
  remove(socket_);
}

void SocketClaim::open_lock() {
  if (socket_ == os::default_socket_path()) {
    if (const auto error = os::ensure_private_directory(socket_.parent_path()))
      throw std::runtime_error(error->message);
  } else if (socket_.has_parent_path()) {
    create_directories(socket_.parent_path());
  }
  lock_id_.reset();
  lock_.emplace(lock_path_);
  lock_id_ = os::id_of(lock_path_);
}

void SocketClaim::listen() {
  std::error_code failure;
  os::Socket listener = os::listen_on(socket_, failure);
  if (failure) throw std::system_error(failure, "cannot listen on " + socket_.string());
  listener_ = std::move(listener);
  socket_id_ = os::id_of(socket_);
  using std::filesystem::perms;
  permissions(socket_, perms::owner_read | perms::owner_write);
}

// If its directory has gone too, nobody can be meant to find the daemon there any more.
bool SocketClaim::renew() {
  if (const std::optional<os::FileId> found = os::id_of(socket_)) return found == socket_id_;
  if (socket_.has_parent_path() && !os::id_of(socket_.parent_path())) return false;
  if (!lock_id_ || os::id_of(lock_path_) != lock_id_) open_lock();
  if (!lock_->try_lock()) return false;
  spdlog::warn("{} was deleted, and is made again", socket_.string());
  listen();
  return true;
}

void SocketClaim::stop_listening() {
  if (std::error_code ignored; socket_id_ && os::id_of(socket_) == socket_id_) remove(socket_, ignored);
  listener_ = os::Socket();
}

}  // namespace shaderd::daemon
