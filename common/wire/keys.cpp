#include "common/wire/keys.h"

#include <google/protobuf/util/field_mask_util.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/wire/convert.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::wire {
namespace {

using google::protobuf::FieldMask;
using google::protobuf::util::FieldMaskUtil;
using Request = v1::RecompileRequest;

constexpr std::array kNotInPlanKey{
    // One draw's or one call's.
    Request::kMemoryFieldNumber,
    Request::kUnmappedFieldNumber,
    Request::kMemoryIsCompleteFieldNumber,
    Request::kDispatchThreadsFieldNumber,
    Request::kDrawRangeFieldNumber,
    Request::kUserDataAddressFieldNumber,
    Request::kCallFieldNumber,
    // The host key's.
    Request::kTargetFieldNumber,
    Request::kLayoutFieldNumber,
    Request::kOptionsFieldNumber,
    Request::kNextStageReadsFieldNumber,
};

// A mask spares copying the memory only to clear it.
FieldMask plan_key_fields(const Request& request) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  Request::GetReflection()->ListFields(request, &fields);
  FieldMask mask;
  for (const auto* field : fields) {
    if (std::count(kNotInPlanKey.begin(), kNotInPlanKey.end(), field->number()) == 0) {
      mask.add_paths(field->name());
    }
  }
  return mask;
}

}  // namespace

// Writing the plain structs back over a key spells out every default, so that equal requests have
// equal bytes however they were written.

std::string plan_key(const Request& request) {
  Request key;
  FieldMaskUtil::MergeMessageTo(request, plan_key_fields(request), {}, &key);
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
  *key.mutable_target() = request.target();
  *key.mutable_layout() = request.layout();
  *key.mutable_options() = request.options();
  to_proto(host_info(request), key);
  key.DiscardUnknownFields();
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
