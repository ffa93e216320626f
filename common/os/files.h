#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/os/handle.h"

namespace shaderd::os {

// Paths are UTF-8 in the interface and in messages, whatever the code page of the program.
std::filesystem::path path_of(std::string_view text);
std::string text_of(const std::filesystem::path& path);

// In a directory of the user's own. docs/service.md says where.
std::filesystem::path default_socket_path();

// Creates the directory for this user alone, or checks that it is closed to all others.
// Under /tmp another user could have made it first, so both ends call this for the default socket's.
std::optional<Error> ensure_private_directory(const std::filesystem::path& directory);

// Makes an empty file that only its user can read, unless the path exists. On failure see last_error().
bool create_private_file(const std::filesystem::path& path);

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

 private:
  Handle file_;
  bool held_ = false;
};

}  // namespace shaderd::os
