#include "daemon/socket_claim.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <thread>

#include "common/wire/paths.h"
#include "common/wire/socket.h"

namespace shaderd::daemon {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// Longer than a drain may take.
constexpr auto kPatience = 60s;

void prepare_directory(const fs::path& socket) {
  if (socket == wire::default_socket_path()) {
    if (const auto error = wire::ensure_private_directory(socket.parent_path()))
      throw std::runtime_error(error->message);
  } else if (socket.has_parent_path()) {
    fs::create_directories(socket.parent_path());
  }
}

}  // namespace

SocketClaim::SocketClaim(const fs::path& socket) {
  const std::string& name = socket.native();
  if (name.size() > wire::kSocketPathBytes) {
    throw std::runtime_error(fmt::format("the socket path {} has {} bytes; the limit is {}", name,
                                         name.size(), wire::kSocketPathBytes));
  }
  prepare_directory(socket);
  if (const fs::file_status status = fs::symlink_status(socket);
      fs::exists(status) && !fs::is_socket(status)) {
    throw std::runtime_error(fmt::format("{} exists and is not a socket", name));
  }
  const std::string lock_name = name + ".lock";
  lock_ = UniqueFd(check_errno(open(lock_name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600),
                               "open " + lock_name));

  // A holder that does not listen is either starting, and soon will, or draining, and soon lets go.
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  while (true) {
    const bool locked = flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
    if (wire::is_live(socket))
      throw std::runtime_error(fmt::format("another daemon is already listening on {}", name));
    if (locked) break;
    if (std::chrono::steady_clock::now() > give_up) {
      throw std::runtime_error(fmt::format("another daemon holds {} but does not listen", lock_name));
    }
    std::this_thread::sleep_for(10ms);
  }
  fs::remove(socket);
}

}  // namespace shaderd::daemon
