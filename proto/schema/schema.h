#pragma once

#include <google/protobuf/descriptor.h>

#include <span>
#include <string>

// C++ that is derived from the .proto files, so that nobody has to state a field twice.
namespace shaderd::schema {

namespace pb = google::protobuf;

// The tables behind common/wire/fields.h.
std::string field_lists(std::span<const pb::FileDescriptor* const> files);

inline std::string in_capitals(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

}  // namespace shaderd::schema
