#include "common/wire/keys.h"

#include <cstring>

#include "common/request.h"
#include "common/wire/convert.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::wire {

using Request = v1::RecompileRequest;

// A trip through the plain structs spells out every default, so that equal requests have equal bytes however
// they were written.

std::string plan_key(const Request& request) {
  Request key;
  to_proto(shader_info(request), key);
  return key.SerializeAsString();
}

std::string host_key(const Request& request) {
  Request key;
  *key.mutable_options() = request.options();  // some are for SPIRV-Tools, not for the recompiler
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
