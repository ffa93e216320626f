#pragma once

#include <fmt/core.h>

#include "common/error.h"

// Inside the front end the first fault is thrown, and front_end.h's functions catch it.
namespace shaderd::glsl {

template <typename... Args>
[[noreturn]] void refuse(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error{code, fmt::format(message, std::forward<Args>(args)...)};
}

// One of GL's rules for linking.
template <typename... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) refuse(ErrorCode::LinkFailed, message, std::forward<Args>(args)...);
}

}  // namespace shaderd::glsl
