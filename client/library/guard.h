#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <span>

#include "common/caller_struct.h"
#include "library/views.h"

// Turns what is thrown inside the library into the C interface's errors.
namespace shaderd::library {

// Its message is short enough to need no memory.
inline Error out_of_memory() noexcept { return {ErrorCode::Internal, "out of memory"}; }

inline Error copy_of(const Error& error) noexcept try { return error; } catch (const std::bad_alloc&) {
  return out_of_memory();
}

inline Error current_error() noexcept try {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::filesystem::filesystem_error& error) {
    return {ErrorCode::InvalidRequest, error.what()};
  } catch (const std::exception& error) {
    return {ErrorCode::Internal, error.what()};
  } catch (...) {
    return {ErrorCode::Internal, "the read callback threw"};
  }
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

template <typename Body>
shaderd_status guarded(shaderd_error** out, const Body& body) noexcept try {
  if (out != nullptr) *out = nullptr;
  try {
    body();
    return SHADERD_OK;
  } catch (...) {
    const Error error = current_error();
    if (out != nullptr) *out = new ErrorView(error);
    return static_cast<shaderd_status>(error.code);
  }
} catch (const std::bad_alloc&) {
  return SHADERD_ERROR_INTERNAL;
}

template <typename T>
std::span<const T> span_of(const T* items, size_t count, const char* name) {
  return {count == 0 ? items : &required(items, name), count};
}

}  // namespace shaderd::library
