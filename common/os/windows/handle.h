#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

namespace shaderd::os {

inline constexpr std::string_view kProgramSuffix = ".exe";
// A socket is an ordinary file here, which names a pipe.
inline constexpr size_t kSocketPathBytes = 32767;

std::error_code last_error();

// Owns a HANDLE.
class Handle {
 public:
  explicit Handle(void* handle = nullptr)
      : handle_(reinterpret_cast<intptr_t>(handle) == kInvalid ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle();

  void* get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  static constexpr intptr_t kInvalid = -1;

  void* handle_;
};

class Endpoint;

// One end of a pipe, or a listener.
class Socket {
 public:
  Socket() = default;
  explicit Socket(std::shared_ptr<Endpoint> endpoint) : endpoint_(std::move(endpoint)) {}
  Socket(Socket&&) = default;
  Socket& operator=(Socket&&) = default;

  Endpoint& endpoint() const { return *endpoint_; }
  // A number that no other open socket has.
  uintptr_t get() const { return reinterpret_cast<uintptr_t>(endpoint_.get()); }
  explicit operator bool() const { return endpoint_ != nullptr; }

 private:
  std::shared_ptr<Endpoint> endpoint_;
};

}  // namespace shaderd::os
