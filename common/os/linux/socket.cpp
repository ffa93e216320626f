#include "common/os/socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>

namespace shaderd::os {
namespace {

static_assert(kSocketPathBytes == sizeof(sockaddr_un::sun_path) - 1);

Handle unless_failed(bool succeeded, Handle handle, std::error_code& failure) {
  failure = succeeded ? std::error_code() : last_error();
  return succeeded ? std::move(handle) : Handle();
}

// `attach` is bind or connect.
Handle socket_at(const std::filesystem::path& path, decltype(&connect) attach, std::error_code& failure) {
  if (path.native().size() > kSocketPathBytes) {
    failure = std::make_error_code(std::errc::filename_too_long);
    return Handle();
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, kSocketPathBytes);
  Handle made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool attached =
      made && attach(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return unless_failed(attached, std::move(made), failure);
}

std::optional<size_t> bytes_moved(ssize_t result) {
  if (result > 0) return result;
  return result < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

Socket connect_to(const std::filesystem::path& path, std::error_code& failure) {
  return socket_at(path, connect, failure);
}

Socket listen_on(const std::filesystem::path& path, std::error_code& failure) {
  Handle bound = socket_at(path, bind, failure);
  if (!bound) return bound;
  const bool listens = listen(bound.get(), SOMAXCONN) == 0;
  return unless_failed(listens, std::move(bound), failure);
}

Socket accept_from(const Socket& listener, std::error_code& failure) {
  const int accepted = accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  return unless_failed(accepted >= 0, Handle(accepted), failure);
}

bool means_nobody_listens(std::error_code failure) {
  return failure == std::errc::no_such_file_or_directory || failure == std::errc::connection_refused;
}

bool is_other_than_socket(const std::filesystem::path& path) {
  const auto status = symlink_status(path);
  return exists(status) && !is_socket(status);
}

std::optional<size_t> send_some(const Socket& socket, std::string_view head, std::string_view rest) {
  // One call for both parts, so that the other end wakes once.
  iovec parts[] = {{const_cast<char*>(head.data()), head.size()},
                   {const_cast<char*>(rest.data()), rest.size()}};
  const msghdr message{.msg_iov = parts, .msg_iovlen = 2};
  return bytes_moved(sendmsg(socket.get(), &message, MSG_NOSIGNAL));
}

std::optional<size_t> receive_some(const Socket& socket, std::span<char> out) {
  return bytes_moved(recv(socket.get(), out.data(), out.size(), 0));
}

std::optional<size_t> peek(const Socket& socket, std::span<char> out) {
  return bytes_moved(recv(socket.get(), out.data(), out.size(), MSG_PEEK));
}

void hang_up(const Socket& socket) { shutdown(socket.get(), SHUT_RDWR); }

Event::Event() : handle_(check_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event")) {}

void Event::signal() const { eventfd_write(handle_.get(), 1); }

void Event::clear() const {
  eventfd_t ignored = 0;
  eventfd_read(handle_.get(), &ignored);
}

Ready wait(const Awaited& awaited, Deadline deadline) {
  const auto events = static_cast<short>((awaited.input ? POLLIN : 0) | (awaited.room ? POLLOUT : 0));
  pollfd handles[] = {{awaited.socket != nullptr ? awaited.socket->get() : -1, events},
                      {awaited.event != nullptr ? awaited.event->handle().get() : -1, POLLIN}};
  const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  poll(handles, std::size(handles), left > INT_MAX ? -1 : static_cast<int>(std::max<int64_t>(left, 0)));
  return {.input = (handles[0].revents & ~POLLOUT) != 0, .event = handles[1].revents != 0};
}

}  // namespace shaderd::os
