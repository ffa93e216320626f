#include "common/os/files.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/os/windows/system.h"

namespace shaderd::os {
namespace {

bool write_all(const Handle& file, std::string_view contents) {
  for (DWORD written = 0; !contents.empty(); contents.remove_prefix(written)) {
    const auto part = static_cast<DWORD>(std::min<size_t>(contents.size(), 1 << 30));
    if (!WriteFile(file.get(), contents.data(), part, &written, nullptr)) return false;
  }
  return true;
}

}  // namespace

// A virus scanner, or a reader of the old file, holds up a rename for a moment.
bool move_over(const std::filesystem::path& from, const std::filesystem::path& to) {
  for (int tries = 1; !MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING); ++tries) {
    const DWORD cause = GetLastError();
    if (tries == 20 || (cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION)) return false;
    Sleep(10);
  }
  return true;
}

std::filesystem::path path_of(std::string_view text) { return std::u8string(text.begin(), text.end()); }

std::string text_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::filesystem::path default_socket_path() {
  const std::filesystem::path data = environment_variable(L"LOCALAPPDATA");
  return (data.is_absolute() ? data : std::filesystem::temp_directory_path()) / "shaderd" / "shaderd.sock";
}

// One that exists lies in the user's profile, and the pipe's owner is checked whatever it holds.
std::optional<Error> ensure_private_directory(const std::filesystem::path& directory) {
  if (CreateDirectoryW(directory.c_str(), user_only())) return std::nullopt;
  const std::error_code cause = last_error();
  if (std::error_code ignored; is_directory(directory, ignored)) return std::nullopt;
  return Error{ErrorCode::Unavailable, fmt::format("cannot use {}: {}", text_of(directory), cause.message())};
}

bool create_private_file(const std::filesystem::path& path) {
  return static_cast<bool>(open_file(path, GENERIC_WRITE, OPEN_ALWAYS));
}

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path partial =
      path.parent_path() / fmt::format(".shaderd-{}.partial", GetCurrentThreadId());
  Handle file = open_file(partial, GENERIC_WRITE, CREATE_ALWAYS);
  if (!file) return false;
  if (write_all(file, contents)) {
    file = Handle();
    if (move_over(partial, path)) return true;
  }
  const DWORD cause = GetLastError();
  file = Handle();
  DeleteFileW(partial.c_str());
  SetLastError(cause);
  return false;
}

std::string last_line_of(const std::filesystem::path& path) {
  constexpr LONG kTailBytes = 4096;
  const Handle file = open_file(path, GENERIC_READ);
  std::string tail(kTailBytes, '\0');
  SetFilePointer(file.get(), -kTailBytes, nullptr, FILE_END);  // which in a shorter file stays at the start
  DWORD size = 0;
  ReadFile(file.get(), tail.data(), kTailBytes, &size, nullptr);
  tail.resize(size);
  tail.erase(tail.find_last_not_of("\r\n") + 1);
  return tail.substr(tail.rfind('\n') + 1);
}

FileLock::FileLock(const std::filesystem::path& path) {
  const std::string what = "open " + text_of(path);
  file_ = check(open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS), what);
}

// After a mere close, the system would take its time.
FileLock::~FileLock() {
  if (held_) UnlockFile(file_.get(), 0, 0, 1, 0);
}

bool FileLock::try_lock() { return held_ = held_ || LockFile(file_.get(), 0, 0, 1, 0) != 0; }

}  // namespace shaderd::os
