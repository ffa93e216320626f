#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shaderd::client::test {

struct Rewritten {
  std::string bytes;
  std::string json;
};

// Parses one of these messages as libshaderd would, and writes it out again. Nothing if it is malformed.
std::optional<Rewritten> through_lite_messages(std::string_view type, std::string_view bytes);

}  // namespace shaderd::client::test
