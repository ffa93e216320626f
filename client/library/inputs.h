#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "library/client.h"
#include "shaderd/shaderd.h"

// Reads the structs that a caller fills, of this release or any other. Each function throws Error.
namespace shaderd::library {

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

bool is_utf8(std::string_view text);
void check_flags(uint64_t flags, uint64_t last_flag, std::string_view name);

ClientOptions read_options(const shaderd_client_options* given);
// The request is valid, and its user data is zeros.
v1::RecompileRequest read_shader(const shaderd_shader_info* given);
// Only the target, the layout, the options and what the next stage reads.
v1::RecompileRequest read_host(const shaderd_shader_info* given);

}  // namespace shaderd::library
