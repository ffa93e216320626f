#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/error.h"
#include "worker/loop.h"

namespace spvtools {
class SpirvTools;
}

namespace shaderd::worker {

// The most that one reply's modules may take.
inline constexpr size_t kModuleBytes = 48 << 20;

// SPIRV-Tools set up for Vulkan 1.2.
class SpirvTools {
 public:
  struct Outcome {
    std::optional<Error> error;
    // Why the module is not optimised.
    std::optional<std::string> warning;
    // False if the optimiser failed.
    bool reusable = true;
  };

  SpirvTools();
  ~SpirvTools();

  // Validates the module, and then optimises it if asked.
  Outcome finish(std::vector<uint32_t>& module, bool optimised, Progress& progress);

  // Each returns the tool's complaint, if it has one.
  std::optional<std::string> validate(std::span<const uint32_t> module);
  // Leaves the module as it was unless the result is valid.
  std::optional<std::string> optimise(std::vector<uint32_t>& module);

 private:
  std::unique_ptr<spvtools::SpirvTools> validator_;
};

}  // namespace shaderd::worker
