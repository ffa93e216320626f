#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/os/handle.h"

// A process that lives no longer than its parent. The two share a socket, and a note that the child writes
// and the parent can still read after a crash.
namespace shaderd::os {

inline constexpr size_t kNoteBytes = 64;

struct Ending {
  std::string cause;               // completes "the process ..."
  std::optional<uint32_t> status;  // if it exited
  uint32_t fault = 0;              // or else the signal, or the exception's code
  bool may_be_from_outside = false;
};

class Child {
 public:
  // Zero bytes is no limit. It may be killed when the calling thread ends. Throws std::system_error.
  Child(const std::filesystem::path& program, uint64_t memory_bytes,
        std::span<const std::string> arguments = {});
  Child(const Child&) = delete;
  ~Child();

  int id() const;
  const Socket& socket() const;
  // Whether its limit is the one asked for, not a lower one that this process inherited.
  bool has_its_memory() const;
  std::chrono::nanoseconds cpu_time() const;
  std::string note() const;

  // A process's fate is sealed before its socket closes, so killing it then does not hide the cause.
  Ending kill_and_wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The rest is for the child.

struct Parent {
  Socket socket;  // which may block
  std::span<char> note;
};

// The first call also has crashes end the process quietly. Throws unless a Child started this process.
const Parent& parent();

// Shows the bytes of the running program's file.
void read_own_program(const std::function<void(std::string_view)>& read);

// Runs no exit handler.
[[noreturn]] void exit_at_once(int status);

}  // namespace shaderd::os
