#pragma once

#include <locale>
#include <string>
#include <string_view>

namespace shaderd {

// These two change only ASCII letters, whatever the program's locale.
inline std::string lower_case(std::string text) {
  for (char& c : text) c = std::tolower(c, std::locale::classic());
  return text;
}

inline std::string upper_case(std::string text) {
  for (char& c : text) c = std::toupper(c, std::locale::classic());
  return text;
}

inline bool is_utf8(std::string_view text) {
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  return decoder.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()) == std::ssize(bytes);
}

}  // namespace shaderd
