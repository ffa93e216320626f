#include "common/wire/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace shaderd::wire {
namespace {

// `attach` is bind or connect.
UniqueFd socket_at(const std::filesystem::path& path, int flags, decltype(&connect) attach) {
  if (path.native().size() > kSocketPathBytes) {
    errno = ENAMETOOLONG;
    return UniqueFd();
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, kSocketPathBytes);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  const bool attached =
      fd && attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return attached ? std::move(fd) : UniqueFd();
}

Transfer await(int socket, short event, const Patience& patience) {
  using namespace std::chrono;
  const auto left = ceil<milliseconds>(patience.deadline - steady_clock::now());
  if (left.count() <= 0) return Transfer::TimedOut;
  pollfd fds[] = {{socket, event}, {patience.interrupt_fd, POLLIN}};
  poll(fds, 2, static_cast<int>(std::min<int64_t>(left.count(), INT_MAX)));
  return fds[1].revents != 0 ? Transfer::Interrupted : Transfer::Done;
}

// Repeats `move(offset, flags)` until `size` bytes have gone through.
template <typename Move>
Transfer transfer(int socket, short event, size_t size, const std::optional<Patience>& patience, Move move) {
  for (size_t done = 0; done < size;) {
    const ssize_t moved = move(done, patience ? MSG_DONTWAIT : 0);
    if (moved > 0) {
      done += moved;
    } else if (moved < 0 && errno == EAGAIN && patience) {
      if (const Transfer waited = await(socket, event, *patience); waited != Transfer::Done) return waited;
    } else if (moved == 0 || errno != EINTR) {
      return Transfer::Closed;
    }
  }
  return Transfer::Done;
}

Transfer receive(int socket, void* out, size_t size, const std::optional<Patience>& patience) {
  return transfer(socket, POLLIN, size, patience, [&](size_t done, int flags) {
    return recv(socket, static_cast<char*>(out) + done, size - done, flags);
  });
}

}  // namespace

UniqueFd connect_to(const std::filesystem::path& path) { return socket_at(path, SOCK_NONBLOCK, connect); }

UniqueFd listen_on(const std::filesystem::path& path) {
  UniqueFd fd = socket_at(path, 0, bind);
  return fd && listen(fd.get(), SOMAXCONN) == 0 ? std::move(fd) : UniqueFd();
}

bool is_live(const std::filesystem::path& path) {
  return connect_to(path) || (errno != ENOENT && errno != ECONNREFUSED);
}

Transfer send_frame(int socket, std::string_view bytes, const std::optional<Patience>& patience) {
  if (bytes.size() > kFrameBytes) return Transfer::TooLarge;
  auto size = static_cast<uint32_t>(bytes.size());
  return transfer(socket, POLLOUT, sizeof size + size, patience, [&](size_t done, int flags) {
    // One call for both parts, so that the other end wakes once.
    const size_t header_done = std::min(done, sizeof size);
    const size_t body_done = done - header_done;
    iovec parts[] = {{reinterpret_cast<char*>(&size) + header_done, sizeof size - header_done},
                     {const_cast<char*>(bytes.data()) + body_done, size - body_done}};
    const msghdr message{.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(socket, &message, flags | MSG_NOSIGNAL);
  });
}

Transfer receive_frame(int socket, std::string& bytes, const std::optional<Patience>& patience,
                       size_t most_bytes) {
  uint32_t size = 0;
  if (const Transfer header = receive(socket, &size, sizeof size, patience); header != Transfer::Done) {
    return header;
  }
  if (size > most_bytes) return Transfer::TooLarge;
  bytes.resize(size);
  return receive(socket, bytes.data(), size, patience);
}

}  // namespace shaderd::wire
