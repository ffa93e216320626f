#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace shaderd::v1 {
class RecompileRequest;
}

// Keys are canonical bytes, to be compared in full. They leave out the workers' build id, which
// whoever stores them has to add. Plan and host keys are serialised RecompileRequests.
namespace shaderd::wire {

// The request less user-data values, memory, the code's address, call options and the host key's
// fields. A field added to the request is in it without further ado.
std::string plan_key(const v1::RecompileRequest& request);

// What only the second step reads: target, layout and options.
std::string host_key(const v1::RecompileRequest& request);

// The plan is part of a variant's key because one plan key may have several, each guarding other code.
struct VariantKey {
  std::string_view plan_key;
  std::string_view plan;
  std::string_view specialisation;
  std::string_view host_key;

  std::string encode() const;
  // The result points into `bytes`.
  static std::optional<VariantKey> decode(std::string_view bytes);
};

inline std::string_view bytes_of(std::span<const uint32_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

}  // namespace shaderd::wire
