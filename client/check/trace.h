#pragma once

#include <optional>

#include "check/judge.h"
#include "check/probes.h"

namespace shaderd::check {

// Where the device first parts from the interpreter.
struct Divergence {
  int request = 0;
  // If the lane runs the instruction on one side only, the register is EXEC and the values are that lane's
  // bit.
  Probe probe;
  interpreter::Author author;
  uint32_t expected = 0;
  uint32_t actual = 0;
};

// The instruction that stored a judgement's first difference, if it is in one of the case's shaders.
std::optional<Divergence> find_store(const v1::Case& test, const Judgement& judgement);

// Runs the case again with probes after its instructions, a batch at a time. Gives nothing if the difference
// goes away under them, as one that comes from the order of memory accesses may.
std::optional<Divergence> trace(const v1::Case& test, const Judgement& judgement, Device& device,
                                const JudgeOptions& options);

}  // namespace shaderd::check
