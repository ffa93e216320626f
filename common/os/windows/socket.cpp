#include "common/os/socket.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "common/os/files.h"
#include "common/os/windows/pipe.h"

// A socket's path is a small file that holds the name of a pipe. The name is random, so no other user can
// take it first, and a client that still holds a dead listener's pipe is in no successor's way.
namespace shaderd::os {
namespace {

constexpr std::string_view kPipePrefix = R"(\\.\pipe\shaderd-)";

std::string new_pipe_name() {
  std::random_device random;
  return fmt::format("{}{}-{:08x}{:08x}{:08x}{:08x}", kPipePrefix, GetCurrentProcessId(), random(), random(),
                     random(), random());
}

// A pipe lasts as long as any connection to it. This one gets none, so it lasts as long as the listener.
std::string beacon_of(const std::string& name) { return name + "-listens"; }

// Empty on failure.
std::string pipe_name_in(const std::filesystem::path& path) {
  const Handle file = open_file(path, GENERIC_READ);
  std::string name(128, '\0');
  DWORD size = 0;
  if (!file || !ReadFile(file.get(), name.data(), static_cast<DWORD>(name.size()), &size, nullptr)) return "";
  name.resize(size);
  if (name.starts_with(kPipePrefix) &&
      name.find_first_not_of("0123456789abcdef-", kPipePrefix.size()) == std::string::npos)
    return name;
  SetLastError(ERROR_CONNECTION_REFUSED);
  return "";
}

Handle make_instance(const std::string& name, DWORD flags = 0) {
  constexpr DWORD kQuota = 4 * Pipe::kBufferBytes;
  return Handle(CreateNamedPipeA(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                                 PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
                                 kQuota, kQuota, 0, user_only()));
}

// The server may learn who this is, but not act in their name.
Handle open_pipe(const std::string& name) {
  return Handle(CreateFileA(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                            FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, nullptr));
}

// Sets the last error on failure.
Handle dial(const std::string& name, bool& is_busy) {
  Handle pipe = open_pipe(name);
  if (pipe && is_own(pipe)) return pipe;
  const DWORD cause = pipe ? ERROR_ACCESS_DENIED : GetLastError();
  is_busy = cause == ERROR_PIPE_BUSY && WaitNamedPipeA(beacon_of(name).c_str(), 1) != 0;
  pipe = Handle();
  SetLastError(cause == ERROR_PIPE_BUSY ? ERROR_CONNECTION_REFUSED : cause);
  return Handle();
}

class Listener final : public Endpoint {
 public:
  explicit Listener(std::string name)
      : name_(std::move(name)), beacon_(check(make_instance(beacon_of(name_)), "make a pipe")) {
    offer(doors_[0], check(make_instance(name_, FILE_FLAG_FIRST_PIPE_INSTANCE), "make a pipe"));
    for (Door& door : std::span(doors_).subspan(1)) offer(door, check(make_instance(name_), "make a pipe"));
  }

  Outlook look(bool /*for_input*/, bool /*for_room*/) override {
    Outlook outlook;
    for (Door& door : doors_) {
      outlook.input |= door.arrival.has_finished(door.pipe);
      outlook.add(door.arrival.event());
    }
    return outlook;
  }

  // Takes the doors in turn, so that none is passed over. An error at one shows when its pipe is read.
  Handle accept() {
    for (size_t tried = 0; tried < doors_.size(); ++tried) {
      Door& door = doors_[next_++ % doors_.size()];
      if (!door.arrival.has_finished(door.pipe)) continue;
      Handle successor = make_instance(name_);
      if (!successor) return Handle();
      door.arrival.take();
      Handle connected = std::move(door.pipe);
      offer(door, std::move(successor));
      return connected;
    }
    SetLastError(ERROR_NO_DATA);
    return Handle();
  }

 private:
  struct Door {
    ~Door() { arrival.cancel(pipe); }

    Handle pipe;
    Operation arrival;
  };

  static void offer(Door& door, Handle pipe) {
    door.pipe = std::move(pipe);
    door.arrival.start([&](OVERLAPPED* how) { return ConnectNamedPipe(door.pipe.get(), how); });
  }

  const std::string name_;
  const Handle beacon_;
  std::array<Door, kMostEvents> doors_;
  size_t next_ = 0;
};

Pipe& pipe_of(const Socket& socket) { return static_cast<Pipe&>(socket.endpoint()); }

Socket unless_failed(Handle pipe, std::error_code& failure) {
  failure = pipe ? std::error_code() : last_error();
  return pipe ? socket_of(std::move(pipe)) : Socket();
}

}  // namespace

Socket socket_of(Handle pipe) { return Socket(std::make_shared<Pipe>(std::move(pipe))); }

std::pair<Socket, Handle> make_pipe_pair() {
  const std::string name = new_pipe_name();
  Socket ours = socket_of(check(make_instance(name, FILE_FLAG_FIRST_PIPE_INSTANCE), "make a pipe"));
  return {std::move(ours), check(open_pipe(name), "open a pipe")};
}

Socket connect_to(const std::filesystem::path& path, std::error_code& failure) {
  const std::string name = pipe_name_in(path);
  bool is_busy = false;
  Socket connected = unless_failed(name.empty() ? Handle() : dial(name, is_busy), failure);
  if (!is_busy) return connected;
  failure.clear();
  return Socket(std::make_shared<Pipe>([name](bool& is_still_busy) { return dial(name, is_still_busy); }));
}

Socket listen_on(const std::filesystem::path& path, std::error_code& failure) try {
  const std::string name = new_pipe_name();
  Socket listener(std::make_shared<Listener>(name));
  check(replace_file(path, name), "write a socket");
  failure.clear();
  return listener;
} catch (const std::system_error& error) {
  failure = error.code();
  return {};
}

Socket accept_from(const Socket& listener, std::error_code& failure) {
  return unless_failed(static_cast<Listener&>(listener.endpoint()).accept(), failure);
}

bool means_nobody_listens(std::error_code failure) {
  return failure.value() == ERROR_FILE_NOT_FOUND || failure.value() == ERROR_PATH_NOT_FOUND ||
         failure.value() == ERROR_CONNECTION_REFUSED;
}

bool is_other_than_socket(const std::filesystem::path& path) {
  return pipe_name_in(path).empty() && exists(path);
}

std::optional<size_t> send_some(const Socket& socket, std::string_view head, std::string_view rest) {
  return socket ? pipe_of(socket).send(head, rest) : std::nullopt;
}

std::optional<size_t> receive_some(const Socket& socket, std::span<char> out) {
  return socket ? pipe_of(socket).receive(out, false) : std::nullopt;
}

std::optional<size_t> peek(const Socket& socket, std::span<char> out) {
  return socket ? pipe_of(socket).receive(out, true) : std::nullopt;
}

void hang_up(const Socket& socket) {
  if (socket) pipe_of(socket).hang_up();
}

Event::Event() : handle_(make_event()) {}
void Event::signal() const { SetEvent(handle_.get()); }
void Event::clear() const { ResetEvent(handle_.get()); }

Ready wait(const Awaited& awaited, Deadline deadline) {
  const auto look = [&] {
    return awaited.socket != nullptr && *awaited.socket
               ? awaited.socket->endpoint().look(awaited.input, awaited.room)
               : Endpoint::Outlook();
  };
  const HANDLE event = awaited.event != nullptr ? awaited.event->handle().get() : nullptr;
  Endpoint::Outlook outlook = look();
  if (!outlook.input && !outlook.room) {
    if (event != nullptr) outlook.add(event);
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const auto milliseconds = static_cast<DWORD>(std::clamp<int64_t>(left, 0, outlook.milliseconds));
    if (outlook.event_count == 0) {
      Sleep(milliseconds);
    } else {
      WaitForMultipleObjects(outlook.event_count, outlook.events.data(), FALSE, milliseconds);
    }
    outlook = look();
  }
  return {.input = outlook.input,
          .event = event != nullptr && WaitForSingleObject(event, 0) == WAIT_OBJECT_0};
}

}  // namespace shaderd::os
