#include "channel/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/wire/protocol.h"

namespace shaderd::channel {
namespace {

constexpr size_t kFrameBytes = wire::kMessageBytes + 1024;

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

Transfer receive_frame(int socket, std::string& bytes, const std::optional<Patience>& patience) {
  uint32_t size = 0;
  if (const Transfer header = receive(socket, &size, sizeof size, patience); header != Transfer::Done) {
    return header;
  }
  if (size > kFrameBytes) return Transfer::TooLarge;
  bytes.resize(size);
  return receive(socket, bytes.data(), size, patience);
}

}  // namespace shaderd::channel
