#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// This directory and client/library are compiled twice: against Protobuf for shaderd's own programs, and
// against the messages of common/lite for libshaderd. Here is what the two spell differently.

#ifdef SHADERD_LITE_MESSAGES

#include "common/lite/json.h"

namespace shaderd::wire {

// Of messages or strings.
using lite::Repeated;

uint32_t first_unknown_field(const lite::IsMessage auto& message) { return message.first_unknown_field; }

std::string to_json(const lite::IsMessage auto& message) {
  std::string text;
  lite::append_json(text, message);
  return text;
}

}  // namespace shaderd::wire

#else

#include <google/protobuf/message.h>

namespace shaderd::wire {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// Its number, or zero.
uint32_t first_unknown_field(const google::protobuf::Message& message);
std::string to_json(const google::protobuf::Message& message);

}  // namespace shaderd::wire

#endif

namespace shaderd::wire {

bool parse(std::string_view bytes, auto& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace shaderd::wire
