#pragma once

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "common/lite/message.h"

// Writes proto3's JSON form, with the fields' own names.
namespace shaderd::lite {

inline void append_base64(std::string& out, std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t byte = 0; byte < group.size(); ++byte)
      bits |= static_cast<uint8_t>(group[byte]) << (16 - 8 * byte);
    for (size_t digit = 0; digit < 4; ++digit)
      out += digit <= group.size() ? kDigits[bits >> (18 - 6 * digit) & 63] : '=';
  }
}

inline void append_escaped(std::string& out, std::string_view text) {
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == '"' || byte == '\\') {
      out += fmt::format("\\u{:04x}", byte);
    } else {
      out += static_cast<char>(byte);
    }
  }
}

template <typename T>
void append_json(std::string& out, const T& value, bool is_binary = false) {
  const char* separator = "";
  if constexpr (IsMessage<T>) {
    out += '{';
    T::for_each_field(value, [&](const Field& field, auto, const auto& member) {
      if (!is_present(member)) return;
      out += fmt::format("{}\"{}\":", std::exchange(separator, ","), field.name);
      append_json(out, member, field.is_binary);
    });
    out += '}';
  } else if constexpr (IsRepeated<T>) {
    out += '[';
    for (const auto& item : value) append_json(out += std::exchange(separator, ","), item, is_binary);
    out += ']';
  } else if constexpr (IsOptional<T>) {
    append_json(out, *value, is_binary);
  } else if constexpr (std::is_enum_v<T>) {
    const std::string_view name = enumerator_name(value);
    out += name.empty() ? std::to_string(value) : fmt::format("\"{}\"", name);
  } else if constexpr (!IsNumber<T>) {
    (is_binary ? append_base64 : append_escaped)(out += '"', value);
    out += '"';
  } else if constexpr (std::is_floating_point_v<T>) {
    out += std::isfinite(value) ? fmt::format("{}", value)
           : std::isnan(value)  ? "\"NaN\""
           : value > 0          ? "\"Infinity\""
                                : "\"-Infinity\"";
  } else if constexpr (sizeof value == 1) {
    out += value ? "true" : "false";
  } else {
    out += sizeof value == 8 ? '"' + std::to_string(value) + '"' : std::to_string(value);
  }
}

}  // namespace shaderd::lite
