#pragma once

#include <fmt/core.h>

#include <map>
#include <random>

#include "common/error.h"
#include "interpreter/memory.h"
#include "interpreter/options.h"

namespace shaderd::interpreter {

// Ends the run. interpret() catches it.
template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error{code, fmt::format(message, std::forward<Arguments>(arguments)...), "interpret"};
}

// The texels that lie at a T#'s base address, laid out as case.proto says.
struct Surface {
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;  // slices or layers
  uint32_t levels = 1;
  // A multisampled image is not in guest memory. By texel and sample, what has been stored in it.
  std::map<uint64_t, std::array<uint8_t, 16>> samples;
};

// What all waves share.
struct Machine {
  explicit Machine(const Options& options) : options(options), random(options.choices.seed) {}

  const Choices& choices() const { return options.choices; }

  // What the hardware gives for a value that it only computes to within `error`. Equal values stay equal.
  Real estimate(Real value, Real error) const;
  // Fills memory that no shader has written yet.
  void leave_undefined(std::span<std::byte> bytes);

  const Options options;
  std::mt19937_64 random;
  Memory memory;
  std::vector<uint8_t> gds = std::vector<uint8_t>(64 << 10);
  std::map<uint64_t, Surface> surfaces;
  uint64_t steps = 0;
  // The most steps that have passed between the ends of two waves.
  uint64_t longest_wait = 0;
  // The first unmapped addresses that a shader reached through pointers.
  std::vector<uint64_t> faults;
};

}  // namespace shaderd::interpreter
