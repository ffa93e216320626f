#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Each target takes any bytes, and throws std::logic_error if a property that must always hold does not.
namespace shaderd::fuzz {

enum class Verdict { Refused, Accepted };

inline void require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error(property);
}

struct Target {
  Verdict (*run)(std::string_view bytes);
  // Real inputs.
  std::vector<std::string> (*seeds)();
};

// A serialised RecompileRequest, through all that a worker does.
Verdict run_request(std::string_view bytes);
// A word of flags, then code, with the IR verified after each pass.
Verdict run_code(std::string_view bytes);
// A serialised plan, verified and then run over arbitrary memory.
Verdict run_plan(std::string_view bytes);
// All that a client sends on one connection, through the daemon's dispatcher.
Verdict run_client_frames(std::string_view bytes);
// A frame, as the daemon's answer to each of the library's calls of the method that it names.
Verdict run_daemon_frames(std::string_view bytes);

std::vector<std::string> request_seeds();
std::vector<std::string> code_seeds();
std::vector<std::string> plan_seeds();
std::vector<std::string> client_frame_seeds();
std::vector<std::string> daemon_frame_seeds();

inline constexpr Target request{run_request, request_seeds};
inline constexpr Target code{run_code, code_seeds};
inline constexpr Target plan{run_plan, plan_seeds};
inline constexpr Target client_frames{run_client_frames, client_frame_seeds};
inline constexpr Target daemon_frames{run_daemon_frames, daemon_frame_seeds};

// The first word of run_code's input.
enum CodeFlags : uint32_t {
  kWave64 = 1 << 0,
  kGfx1030 = 1 << 1,
  kForceFullWave = 1 << 2,
  kFastMath = 1 << 3,
  kKeepConstantLoads = 1 << 4,
  kSmallSubgroups = 1 << 5,
  kIeeeMode = 1 << 6,
  kUserDataShift = 8,  // four bits: how many words
};

// The plan that a worker reports for a serialised request, if it gets that far.
std::optional<std::string> plan_of(std::string_view request_bytes);

}  // namespace shaderd::fuzz
