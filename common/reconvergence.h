#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace shaderd {

// The execution mode of SPV_KHR_maximal_reconvergence, which is newer than Debian 12's headers and
// SPIRV-Tools.
inline constexpr uint32_t kMaximallyReconverges = 6023;

// If the module declares that mode, a copy that does not, and that any validator can read.
inline std::optional<std::vector<uint32_t>> without_maximal_reconvergence(std::span<const uint32_t> module) {
  constexpr uint32_t kHeaderWords = 5, kExecutionMode = 16, kFunction = 54;
  for (size_t at = kHeaderWords;
       at + 2 < module.size() && module[at] >> 16 != 0 && (module[at] & 0xffff) != kFunction;
       at += module[at] >> 16) {
    if (module[at] != (3 << 16 | kExecutionMode) || module[at + 2] != kMaximallyReconverges) continue;
    std::vector<uint32_t> rest(module.begin(), module.end());
    rest.erase(rest.begin() + at, rest.begin() + at + 3);
    return rest;
  }
  return std::nullopt;
}

}  // namespace shaderd
