#pragma once

#include <spdlog/spdlog.h>

#include <string_view>

#include "daemon/job.h"
#include "shaderd/v1/result.pb.h"

// What calls have in common, whatever their kind of job.
namespace shaderd::daemon {

inline Caller caller_of(const v1::CallOptions& call, std::string_view connection, Clock::time_point deadline,
                        size_t bytes) {
  const Priority priority = call.priority() == v1::PRIORITY_DRAW      ? Priority::Draw
                            : call.priority() == v1::PRIORITY_WARM_UP ? Priority::WarmUp
                                                                      : Priority::Normal;
  return {call.client().empty() ? std::string(connection) : call.client(), priority, deadline, bytes};
}

inline void log_refusal(std::string_view message) { spdlog::debug("refused: {}", message); }

// The other codes are the daemon's own to give.
inline bool comes_from_worker(v1::ErrorCode code) {
  return (code > v1::ERROR_CODE_UNSPECIFIED && code <= v1::ERROR_CODE_INTERNAL) ||
         code == v1::ERROR_CODE_COMPILE_FAILED || code == v1::ERROR_CODE_LINK_FAILED;
}

}  // namespace shaderd::daemon
