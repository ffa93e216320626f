#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/os/handle.h"

namespace shaderd::os {

// $XDG_RUNTIME_DIR/shaderd/shaderd.sock, or /tmp/shaderd-UID/shaderd.sock without that variable.
std::filesystem::path default_socket_path();

// Creates the directory with mode 0700, or checks that it is this user's and closed to all others.
// Under /tmp another user could have made it first, so both ends call this for the default socket's.
std::optional<Error> ensure_private_directory(const std::filesystem::path& directory);

// A reader sees the file's old contents or its new ones, never a part. Only its user can read it.
bool replace_file(const std::filesystem::path& path, std::string_view contents);

// Empty if the file cannot be read.
std::string last_line_of(const std::filesystem::path& path);

// A lock that processes take by its file's name. It ends with this object or with the process.
class FileLock {
 public:
  // Creates the file, or throws std::system_error.
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  ~FileLock();

  bool try_lock();
  const Handle& handle() const { return file_; }

 private:
  Handle file_;
};

}  // namespace shaderd::os
