#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "common/os/handle.h"

// Local stream sockets. None of them blocks, raises a signal or is inherited by another program.
namespace shaderd::os {

inline constexpr size_t kSocketPathBytes = 107;

// On failure these give no handle, and set `failure`.
Handle connect_to(const std::filesystem::path& path, std::error_code& failure);
Handle listen_on(const std::filesystem::path& path, std::error_code& failure);
Handle accept_from(const Handle& listener, std::error_code& failure);

// Whether a failure to connect says that nobody listens. A full backlog is somebody's all the same.
bool means_nobody_listens(std::error_code failure);
bool is_live(const std::filesystem::path& path);

// Each gives how many bytes went through, which may be none, or nothing once the connection has ended.
std::optional<size_t> send_some(const Handle& socket, std::string_view head, std::string_view rest);
std::optional<size_t> receive_some(const Handle& socket, std::span<char> out);
// The same, but leaves the bytes to be received again.
std::optional<size_t> peek(const Handle& socket, std::span<char> out);

// Ends the connection even if a forked child holds it too, and wakes whoever waits on it.
void hang_up(const Handle& socket);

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
  const Handle* socket = nullptr;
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
