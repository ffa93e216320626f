#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "common/error.h"

// Checks what a caller of the C interface passes. Each function throws Error.
namespace shaderd {

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error{ErrorCode::InvalidRequest, fmt::format("{} is NULL", name)};
  return *pointer;
}

// An older caller's struct is shorter, and the rest reads as zero. A newer one's is longer, which is harmless
// as long as the rest is zero.
template <typename Struct>
Struct read_struct(const Struct* given, std::string_view name) {
  constexpr size_t kLargest = 4096;
  if (given == nullptr) throw Error{ErrorCode::InvalidRequest, fmt::format("{} is NULL", name)};
  const size_t size = given->struct_size;
  if (size == 0 || size > kLargest || size % alignof(Struct) != 0) {
    throw Error{ErrorCode::InvalidRequest,
                fmt::format("{}.struct_size is {}; set it to the struct's sizeof", name, size)};
  }
  const char* const bytes = reinterpret_cast<const char*>(given);
  const size_t known = std::min(size, sizeof(Struct));
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    throw Error{ErrorCode::VersionMismatch, fmt::format("{} sets a field unknown to this library", name)};
  }
  Struct copy{};
  std::memcpy(&copy, bytes, known);
  return copy;
}

}  // namespace shaderd
