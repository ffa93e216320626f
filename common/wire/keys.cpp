#include "common/wire/keys.h"

#include <cstring>

#include "common/wire/convert.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::wire {

using Request = v1::RecompileRequest;

// Writing the plain structs back over a key spells out every default, so that equal requests have
// equal bytes however they were written.

std::string plan_key(const Request& request) {
  Request key = request;
  Request::GetReflection()->MutableUnknownFields(&key)->Clear();
  // The host key's.
  key.clear_target();
  key.clear_layout();
  key.clear_options();
  key.clear_next_stage_reads();
  // One draw's or one call's.
  key.clear_memory();
  key.clear_unmapped();
  key.clear_memory_is_complete();
  key.clear_dispatch_threads();
  key.clear_draw_range();
  key.clear_user_data_address();
  key.clear_call();
  key.mutable_shader()->clear_address();
  key.clear_user_data();
  if (key.has_back()) {
    key.mutable_back()->clear_address();
    key.mutable_back()->clear_user_data();
  }
  to_proto(shader_info(request), key);
  return key.SerializeAsString();
}

std::string host_key(const Request& request) {
  Request key;
  // Reflection is slow, so it sees no more than it must.
  const auto copy_known = [](const auto& from, auto* to) { (*to = from).DiscardUnknownFields(); };
  if (request.has_target()) copy_known(request.target(), key.mutable_target());
  if (request.has_layout()) copy_known(request.layout(), key.mutable_layout());
  if (request.has_options()) copy_known(request.options(), key.mutable_options());
  to_proto(host_info(request), key);
  return key.SerializeAsString();
}

std::string VariantKey::encode() const {
  std::string bytes;
  bytes.reserve(4 * sizeof(uint32_t) + plan_key.size() + plan.size() + specialisation.size() +
                host_key.size());
  for (const std::string_view part : {plan_key, plan, specialisation, host_key}) {
    const auto size = static_cast<uint32_t>(part.size());
    bytes.append(bytes_of({&size, 1})).append(part);
  }
  return bytes;
}

std::optional<VariantKey> VariantKey::decode(std::string_view bytes) {
  VariantKey key;
  for (std::string_view* part : {&key.plan_key, &key.plan, &key.specialisation, &key.host_key}) {
    uint32_t size = 0;
    if (bytes.size() < sizeof size) return std::nullopt;
    std::memcpy(&size, bytes.data(), sizeof size);
    bytes.remove_prefix(sizeof size);
    if (bytes.size() < size) return std::nullopt;
    *part = bytes.substr(0, size);
    bytes.remove_prefix(size);
  }
  return bytes.empty() ? std::optional(key) : std::nullopt;
}

}  // namespace shaderd::wire
