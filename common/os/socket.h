#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "common/os/handle.h"

// Local stream sockets, which on Windows are named pipes. None of them blocks, raises a signal or is
// inherited by another program.
namespace shaderd::os {

// On failure these give no socket, and set `failure`.
Socket connect_to(const std::filesystem::path& path, std::error_code& failure);
Socket listen_on(const std::filesystem::path& path, std::error_code& failure);
Socket accept_from(const Socket& listener, std::error_code& failure);

// Whether a failure to connect says that nobody listens. A full backlog is somebody's all the same.
bool means_nobody_listens(std::error_code failure);
inline bool is_live(const std::filesystem::path& path) {
  std::error_code failure;
  return connect_to(path, failure) || !means_nobody_listens(failure);
}
// Whether the path exists, and listen_on() did not make it.
bool is_other_than_socket(const std::filesystem::path& path);

// Each gives how many bytes went through, which may be none, or nothing once the connection has ended. Bytes
// that did not go must be the next to be offered.
std::optional<size_t> send_some(const Socket& socket, std::string_view head, std::string_view rest);
std::optional<size_t> receive_some(const Socket& socket, std::span<char> out);
// The same, but leaves the bytes to be received again.
std::optional<size_t> peek(const Socket& socket, std::span<char> out);

// Ends the connection even if a forked child holds it too, and wakes whoever waits on it.
void hang_up(const Socket& socket);

// Wakes one thread from another. It stays signalled until it is cleared.
class Event {
 public:
  Event();

  void signal() const;
  void clear() const;
  const Handle& handle() const { return handle_; }

 private:
  Handle handle_;
};

struct Awaited {
  const Socket* socket = nullptr;
  bool input = true;
  bool room = false;
  const Event* event = nullptr;
};

struct Ready {
  bool input = false;  // or the connection's end
  bool event = false;
};

// Returns once anything awaited has come, at the deadline, or for no reason.
Ready wait(const Awaited& awaited, Deadline deadline = Deadline::max());

}  // namespace shaderd::os
