#pragma once

#include <google/protobuf/descriptor.h>

#include <filesystem>
#include <span>
#include <string>

// C++ that is derived from the .proto files, so that nobody has to state a field twice.
namespace shaderd::schema {

namespace pb = google::protobuf;

// The tables behind common/wire/fields.h.
std::string field_lists(std::span<const pb::FileDescriptor* const> files);

// A header that stands in for protoc's, with the messages of common/lite.
std::string lite_messages(const pb::FileDescriptor& file);

inline std::string header_name(const pb::FileDescriptor& file) {
  return std::filesystem::path(file.name()).replace_extension(".pb.h").string();
}

inline std::string in_capitals(std::string_view name) {
  std::string capitals(name);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  return capitals;
}

}  // namespace shaderd::schema
