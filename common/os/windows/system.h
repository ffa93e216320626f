#pragma once

#include <windows.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/os/handle.h"

// What the Windows sources share.
namespace shaderd::os {

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

[[noreturn]] void throw_last_error(std::string_view what);

// Passes a call's result on, or throws the last error as a failure to do `what`.
template <typename T>
T check(T result, std::string_view what) {
  if (!result) throw_last_error(what);
  return result;
}

struct LocalFreer {
  void operator()(void* block) const { LocalFree(block); }
};
using LocalBlock = std::unique_ptr<void, LocalFreer>;

// Stays signalled until it is reset.
Handle make_event();

// Empty if it is not set.
std::wstring environment_variable(const wchar_t* name);

// What a TOKEN_INFORMATION_CLASS asks for.
std::vector<char> token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind);

// Makes an object this user's, and closes it to all others.
SECURITY_ATTRIBUTES* user_only();
bool is_own(const Handle& object);

// Others may go on using the file in any way. A new one is private.
Handle open_file(const std::filesystem::path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                 DWORD flags = 0);

// Renames a file, over any that has the name.
bool move_over(const std::filesystem::path& from, const std::filesystem::path& to);

// Both ends of a new pipe. The second is for a child to make a socket of.
std::pair<Socket, Handle> make_pipe_pair();
Socket socket_of(Handle pipe);

struct Launch {
  std::filesystem::path program;
  std::span<const std::string> arguments;
  // These are all that it inherits. Any may be null.
  HANDLE input = nullptr;
  HANDLE output = nullptr;
  HANDLE error = nullptr;
  HANDLE job = nullptr;
  std::optional<std::wstring> environment;
  DWORD flags = 0;
};

struct Launched {
  Handle process;
  Handle thread;
};

// Starts a program with no console. Throws std::system_error.
Launched launch(const Launch& what);

}  // namespace shaderd::os
