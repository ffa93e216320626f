#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "common/guest_memory.h"

namespace shaderd {

// Numbered as shaderd.v1.ErrorCode, which says what each means.
enum class ErrorCode : uint8_t {
  InvalidRequest = 1,
  LimitExceeded,
  EmptyCode,
  TruncatedCode,
  UnknownOpcode,
  InvalidOperand,
  BranchOutOfRange,
  Unsupported,
  UnsupportedTarget,
  MissingMemory,
  UnmappedMemory,
  InvalidSpirv,
  Internal,
  WorkerFailed,
  Quarantined,
  DeadlineExceeded,
  Cancelled,
  QueueFull,
  Unavailable,
  VersionMismatch,
  CompileFailed = 30,
  LinkFailed,
};

// The word that stands for the code in JSON output, such as "unknown_opcode".
const char* name_of(ErrorCode code);

struct Error {
  ErrorCode code = ErrorCode::Internal;
  std::string message;
  std::string pass;
  std::optional<uint32_t> offset;  // in bytes, of the instruction at fault
  std::vector<uint32_t> words;
  std::optional<uint64_t> address;
  std::vector<AddressRange> missing;
};

// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace shaderd
