#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/evaluator.h"
#include "common/request.h"
#include "common/variant.h"

namespace shaderd::v1 {
class Case;
}

// Compiles and runs a case in this process, with every check on: the IR verifier after each pass,
// SPIRV-Tools' validator, and Vulkan's validation layer.
namespace shaderd::test {

struct RunOptions {
  bool force_full_wave = false;
  bool fast_math = false;
  bool all_quirks = false;
  bool push_constants = true;
  // Taken out of the target, and switched off on the device.
  Features without;
  // Added to the target: habits of the driver that it does not report.
  Features with;
  std::optional<BindingLayout> layout;   // for a dispatch
  std::optional<uint64_t> memory_bytes;  // of patch memory or pass memory
  bool short_indices = false;            // the device reports Vulkan's least maxDrawIndexedIndexValue
  bool compile_only = false;
  // The layer may be too old for maximal reconvergence, which the device then goes without.
  bool validation_layer = true;
  // Whether a case whose tables miss keys is run again with those.
  bool passes_misses_back = true;
  // Lowers the limits that the device reports.
  std::function<void(Target&)> adjust_target;
  // Stands in for the device's own target. Another device's module cannot run here, so this implies
  // compile_only.
  std::optional<Target> target;
  // Receives the disassembly, the CFG, the IR after each pass and the module. For a draw, its
  // subdirectories 0, 1 and so on do.
  std::filesystem::path dump_directory;
};

// What one request gave.
struct Compiled {
  Variant variant;
  std::vector<uint32_t> specialisation;
  std::vector<Descriptor> descriptors;
  std::vector<uint32_t> data;
  std::vector<AddressRange> reads;
};

// Its own part is the last request's, or that of the one that failed.
struct Outcome : Compiled {
  // One for each request.
  std::vector<Compiled> stages;
  // A refusal, an invalid module, or (as ErrorCode::Internal) a failure on the device.
  std::optional<Error> error;
  // The refusal is only for a feature that this old lavapipe lacks.
  bool skipped = false;
  // Empty if the case's expectations are met.
  std::string mismatch;

  // What each expected range holds after the run, by address. For a snippet, all of its memory.
  std::map<uint64_t, std::string> memory;
  // What the fault buffer recorded.
  std::vector<uint64_t> faults;
  std::vector<uint64_t> table_misses;
  int attempts = 1;
  uint64_t needed_bytes = 0;  // if memory_bytes were too few

  // Empty if all went well, so CHECK(outcome.problem() == "") shows the cause.
  std::string problem() const {
    return error ? std::string(name_of(error->code)) + ": " + error->message : mismatch;
  }
  // From `address` to the end of its range. Throws with problem() if the shader did not run.
  std::vector<uint32_t> words(uint64_t address) const;
  std::vector<float> floats(uint64_t address) const;
};

Outcome run(const v1::Case& test, const RunOptions& options = {});

// The device's own target.
const Target& device_target();

// Whether the device lacks the feature. If so the caller returns, and CTest reports the program as skipped
// unless something else in it fails.
bool skip_without(Feature feature);

inline Features features(std::initializer_list<Feature> list) { return Features::of(list); }

}  // namespace shaderd::test
