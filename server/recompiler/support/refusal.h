#pragma once

#include <fmt/core.h>

#include <utility>

#include "common/error.h"

namespace shaderd {

// Unwinds from any pass to analyse() or specialise(), which return the error. It never leaves the library.
struct Refusal {
  Error error;
};

template <typename... Args>
[[noreturn]] void refuse(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{{.code = code, .message = fmt::format(format, std::forward<Args>(args)...)}};
}

}  // namespace shaderd
