#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spvtools {
class SpirvTools;
}

namespace shaderd::worker {

// SPIRV-Tools set up for Vulkan 1.2. Each call returns the tool's complaint, if it has one.
class SpirvTools {
 public:
  SpirvTools();
  ~SpirvTools();

  std::optional<std::string> validate(std::span<const uint32_t> module);
  // Leaves the module as it was unless the result is valid.
  std::optional<std::string> optimise(std::vector<uint32_t>& module);

 private:
  std::unique_ptr<spvtools::SpirvTools> validator_;
};

}  // namespace shaderd::worker
