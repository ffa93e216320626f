#pragma once

#include <fmt/core.h>
#include <vulkan/vulkan_core.h>

#include <optional>

#include "common/error.h"
#include "shaderd/shaderd.hpp"

// Everything in the binder throws Error, which api.cpp turns into the C interface's.
namespace shaderd::binder {

template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error{code, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

inline void check(VkResult result, const char* call) {
  if (result >= 0) return;
  const bool full = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  fail(full ? ErrorCode::LimitExceeded : ErrorCode::Internal, "{} failed with VkResult {}", call,
       static_cast<int>(result));
}

// Gives whatever `body` throws as an Error. The emulator's callbacks may throw anything.
template <typename Body>
std::optional<Error> attempt(const Body& body) noexcept try {
  try {
    body();
    return std::nullopt;
  } catch (Error& error) {
    return std::move(error);
  } catch (const client::Error& error) {
    return Error{static_cast<ErrorCode>(error.status()), error.what()};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return Error{ErrorCode::Internal, error.what()};
  } catch (...) {
    return Error{ErrorCode::Internal, "a callback threw"};
  }
} catch (const std::bad_alloc&) {
  return Error{ErrorCode::LimitExceeded, "out of memory"};  // short enough to need none
}

}  // namespace shaderd::binder
