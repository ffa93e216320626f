#include "common/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

namespace shaderd::os {

std::filesystem::path path_of(std::string_view text) { return text; }
std::string text_of(const std::filesystem::path& path) { return path.native(); }

std::filesystem::path default_socket_path() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  // The XDG specification has relative paths ignored.
  if (runtime != nullptr && runtime[0] == '/') return std::filesystem::path(runtime) / "shaderd/shaderd.sock";
  return fmt::format("/tmp/shaderd-{}/shaderd.sock", geteuid());
}

std::optional<Error> ensure_private_directory(const std::filesystem::path& directory) {
  const auto refuse = [&](std::string_view why) {
    return Error{ErrorCode::Unavailable, fmt::format("cannot use {}: {}", directory.string(), why)};
  };
  struct stat info {};
  if ((mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) || lstat(directory.c_str(), &info) != 0) {
    return refuse(last_error().message());
  }
  if (!S_ISDIR(info.st_mode)) return refuse("it is not a directory");
  if (info.st_uid != geteuid()) return refuse("it belongs to another user");
  if ((info.st_mode & 077) != 0) return refuse("other users have access to it");
  return std::nullopt;
}

bool create_private_file(const std::filesystem::path& path) {
  return mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) == 0 || errno == EEXIST;
}

bool replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path partial = path.parent_path() / fmt::format(".shaderd-{}.partial", gettid());
  Handle file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) return false;
  for (ssize_t written = 0; !contents.empty() && written >= 0;) {
    written = TEMP_FAILURE_RETRY(write(file.get(), contents.data(), contents.size()));
    if (written > 0) contents.remove_prefix(written);
  }
  if (contents.empty() && close(file.release()) == 0 && rename(partial.c_str(), path.c_str()) == 0)
    return true;
  unlink(partial.c_str());
  return false;
}

std::string last_line_of(const std::filesystem::path& path) {
  constexpr off_t kTailBytes = 4096;
  const Handle file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string tail(kTailBytes, '\0');
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - kTailBytes, 0);
  tail.resize(std::max<ssize_t>(pread(file.get(), tail.data(), tail.size(), start), 0));
  tail.erase(tail.find_last_not_of('\n') + 1);
  return tail.substr(tail.rfind('\n') + 1);
}

FileLock::FileLock(const std::filesystem::path& path) {
  const std::string what = "open " + path.string();
  file_ = Handle(check_errno(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600), what));
}

// Closing would not be enough if the program had forked meanwhile.
FileLock::~FileLock() {
  if (held_) flock(file_.get(), LOCK_UN);
}

bool FileLock::try_lock() { return held_ = held_ || flock(file_.get(), LOCK_EX | LOCK_NB) == 0; }

}  // namespace shaderd::os
