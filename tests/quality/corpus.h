#pragma once

#include <string>
#include <vector>

#include "recompiler/recompiler.h"

namespace shaderd::test {

struct CompiledRequest {
  std::string name;  // such as "draw/derivatives.llvm32#1"
  Variant variant;
};

// Compiles every request of tests/corpus for its own target or else the named one, with no Vulkan. Throws if
// one is refused.
std::vector<CompiledRequest> compile_corpus(Observer& observer, bool force_full_wave = false,
                                            const std::string& target = "nvidia", uint32_t loop_limit = 0);

}  // namespace shaderd::test
