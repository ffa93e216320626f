#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace shaderd::os {

inline constexpr std::string_view kProgramSuffix;
inline constexpr size_t kSocketPathBytes = 107;

inline std::error_code last_error() { return {errno, std::generic_category()}; }

// Passes a system call's result on, or throws errno as a failure to do `what`.
template <typename T>
T check_errno(T result, std::string_view what) {
  if (result >= 0) return result;
  const std::error_code cause = last_error();
  throw std::system_error(cause, "cannot " + std::string(what));
}

// Owns a file descriptor.
class Handle {
 public:
  explicit Handle(int fd = -1) : fd_(fd) {}
  Handle(Handle&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Handle() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

using Socket = Handle;

}  // namespace shaderd::os
