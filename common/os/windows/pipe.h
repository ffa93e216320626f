#pragma once

#include <array>
#include <functional>
#include <mutex>

#include "common/os/windows/system.h"

// Windows says when an operation has finished, not when one could start. These keep one going in each
// direction, so that a pipe can be used as a socket that does not block.
namespace shaderd::os {

// What os::wait() needs of a socket.
class Endpoint {
 public:
  static constexpr size_t kMostEvents = 8;

  struct Outlook {
    void add(HANDLE event) { events.at(event_count++) = event; }

    bool input = false;
    bool room = false;
    // Until one of these is signalled, or that long has passed, nothing will change.
    std::array<HANDLE, kMostEvents + 1> events{};
    DWORD event_count = 0;
    DWORD milliseconds = INFINITE;
  };

  virtual ~Endpoint() = default;
  virtual Outlook look(bool for_input, bool for_room) = 0;
};

// One overlapped operation at a time. Its owner cancels it before the file closes.
class Operation {
 public:
  struct Outcome {
    DWORD error = ERROR_SUCCESS;
    DWORD bytes = 0;
  };

  // `call` passes its argument to ReadFile or the like, and returns the result.
  template <typename Call>
  void start(Call call) {
    overlapped_ = {};
    overlapped_.hEvent = event_.get();
    const DWORD error = call(&overlapped_) ? ERROR_IO_PENDING : GetLastError();
    if (error != ERROR_IO_PENDING) outcome_ = {error};
    started_ = true;
  }

  bool is_started() const { return started_; }
  bool has_finished(const Handle& file);
  // Once it has finished. Another may then start.
  Outcome take();
  // Also wakes whoever waits for it.
  void cancel(const Handle& file);
  HANDLE event() const { return event_.get(); }

 private:
  const Handle event_ = make_event();
  OVERLAPPED overlapped_{};
  bool started_ = false;
  std::optional<Outcome> outcome_;
};

class Pipe final : public Endpoint {
 public:
  static constexpr DWORD kBufferBytes = 64 << 10;

  // Gives a file, or nothing and whether it is worth trying again.
  using Dial = std::function<Handle(bool& is_busy)>;

  explicit Pipe(Handle file) : file_(std::move(file)) {}
  // Waits its turn at a busy server, as a socket does in a backlog.
  explicit Pipe(Dial dial) : dial_(std::move(dial)) {}
  ~Pipe() override { hang_up(); }

  Outlook look(bool for_input, bool for_room) override;
  std::optional<size_t> send(std::string_view head, std::string_view rest);
  std::optional<size_t> receive(std::span<char> out, bool only_peek);
  void hang_up();

 private:
  bool connect();
  bool has_input();
  void close();

  std::mutex mutex_;
  Dial dial_;
  Handle file_;  // with neither of these, the connection has ended
  Operation read_;
  std::array<char, kBufferBytes> incoming_;
  std::span<const char> unread_;
  bool is_at_end_ = false;
  Operation write_;
  std::string outgoing_;
};

}  // namespace shaderd::os
