#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// A validator for the subset of SPIR-V 1.5 that the recompiler writes, for Vulkan 1.2, in time that is close
// to linear. Its rules are stricter than the specifications', which keeps them short. So a module that it
// accepts is valid, and one that it doubts needs a full validator's verdict.
namespace shaderd::validator {

struct Doubt {
  std::string_view expected;
  size_t word;  // where the instruction starts
};

std::optional<Doubt> check_subset(std::span<const uint32_t> module);

}  // namespace shaderd::validator
