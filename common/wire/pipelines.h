#pragma once

#include <fmt/core.h>

#include <optional>

#include "common/error.h"

namespace shaderd::wire {

inline std::optional<Error> check_pipeline(size_t stages, size_t state_bytes) {
  constexpr size_t kStages = 8;
  constexpr size_t kStateBytes = 64 << 10;
  if (stages == 0 || stages > kStages) {
    return Error{ErrorCode::InvalidRequest,
                 fmt::format("the pipeline has {} variants; it takes from 1 to {}", stages, kStages)};
  }
  if (state_bytes <= kStateBytes) return std::nullopt;
  return Error{ErrorCode::LimitExceeded,
               fmt::format("the pipeline's state has {} bytes; the limit is {}", state_bytes, kStateBytes)};
}

}  // namespace shaderd::wire
