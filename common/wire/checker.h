#pragma once

#include <fmt/core.h>

#include <optional>

#include "common/error.h"
#include "common/plan.h"
#include "common/wire/protocol.h"
#include "common/wire/runtime.h"
#include "shaderd/v1/request.pb.h"

// What the checks of every kind of message share.
namespace shaderd::wire {

// Keeps the first fault, so that the rules below read as a list.
class Checker {
 public:
  explicit Checker(ErrorCode code) : code_(code) {}

  template <typename... Args>
  void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
    if (!holds) fail(code_, fmt::format(message, std::forward<Args>(args)...));
  }

  void limit(std::string_view field, uint64_t value, uint64_t most, std::string_view unit) {
    if (value <= most) return;
    fail(ErrorCode::LimitExceeded, fmt::format("{} has {} {}; the limit is {}", field, value, unit, most));
  }

  // Ignoring a field from a later release could give code that the caller did not ask for.
  void known_fields(std::string_view name, const auto& message) {
    if (const uint32_t number = first_unknown_field(message))
      fail(ErrorCode::VersionMismatch,
           fmt::format("field {} of {} is unknown to this version", number, name));
  }

  void fail(ErrorCode code, std::string message) {
    if (!fault_) fault_ = Error{code, std::move(message)};
  }

  const std::optional<Error>& fault() const { return fault_; }

 private:
  ErrorCode code_;
  std::optional<Error> fault_;
};

inline void check_call(Checker& check, const v1::CallOptions& call) {
  check.limit("call.client", call.client().size(), kNameBytes, "bytes");
  check.limit("call.game", call.game().size(), kNameBytes, "bytes");
  if (call.plan_format() != 0 && call.plan_format() != kPlanFormat) {
    check.fail(ErrorCode::VersionMismatch,
               fmt::format("call.plan_format is {}, but plans here have format {}", call.plan_format(),
                           kPlanFormat));
  }
}

bool is_spirv(const auto& words) {
  constexpr uint32_t kMagic = 0x07230203;
  constexpr int kHeaderWords = 5;
  return words.size() > kHeaderWords && words[0] == kMagic;
}

}  // namespace shaderd::wire
