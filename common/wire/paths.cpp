#include "common/wire/paths.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace shaderd::wire {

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
    return refuse(std::generic_category().message(errno));
  }
  if (!S_ISDIR(info.st_mode)) return refuse("it is not a directory");
  if (info.st_uid != geteuid()) return refuse("it belongs to another user");
  if ((info.st_mode & 077) != 0) return refuse("other users have access to it");
  return std::nullopt;
}

}  // namespace shaderd::wire
