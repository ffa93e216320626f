#pragma once

#include <vector>

#include "common/error.h"
#include "interpreter/memory.h"
#include "interpreter/options.h"

namespace shaderd::v1 {
class Case;
}

// Runs guest code as the hardware does, whole waves in lockstep. It shares only the decoder and the
// descriptors' field layouts with the recompiler, so that each can judge the other. docs/interpreter.md is
// its map.
namespace shaderd::interpreter {

struct Run {
  Memory memory;  // at the end
  // The least step limit that would have done.
  uint64_t steps_needed = 0;
  // The first unmapped addresses that a shader reached through pointers.
  std::vector<uint64_t> faults;
};

// Does a case's dispatch or draw. It checks none of the case's expectations.
Result<Run> interpret(const v1::Case& test, const Options& options = {});

// The memory that a case starts with.
Memory initial_memory(const v1::Case& test);

}  // namespace shaderd::interpreter
