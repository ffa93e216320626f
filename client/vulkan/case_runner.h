#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cases/comparison.h"
#include "vulkan/device.h"
#include "vulkan/executables.h"

namespace shaderd::v1 {
class Case;
class RecompileRequest;
}  // namespace shaderd::v1

namespace shaderd::vulkan {

// One for each of a case's requests.
using Results = std::span<const shaderd_result* const>;

struct RunReport : cases::Comparison {
  // The first unmapped addresses that the shader reached through pointers.
  std::vector<uint64_t> faults;
  // Its reports of keys that their tables did not list.
  std::vector<uint64_t> table_misses;
  // If its patch memory or pass memory was too small, a size to try next.
  uint64_t needed_bytes = 0;
};

struct Times {
  // What the driver took to make the pipeline, and the device for each dispatch or draw.
  double pipeline_seconds = 0;
  double device_seconds = 0;
};

// Gives the result for the case's nth request, or null if it fails. Earlier results must stay valid.
using Resolve = std::function<const shaderd_result*(int index, v1::RecompileRequest request)>;

// A result for each request. If a pixel shader does not link with the stage before it, that one is resolved a
// second time, to write what the pixel shader reads. So is a hull program whose domain program runs in
// groups.
std::vector<const shaderd_result*> resolve_case(const v1::Case& test, const Resolve& resolve);

// Runs a case from `results`, a successful one for each of its requests, and checks its expectations. Throws
// Failure if the case cannot be run, or if the validation layer objects. `memory_bytes` replaces the size of
// patch memory or pass memory that the draw calls for.
RunReport run_case(Device& device, const v1::Case& test, Results results,
                   std::optional<uint64_t> memory_bytes = {});

// Passes a run's misses to the case's requests, as an emulator would. If any is new, the case should be
// resolved and run again.
bool add_table_misses(v1::Case& test, std::span<const uint64_t> misses);

struct Timing {
  uint32_t repeats = 0;  // in each batch
  std::chrono::milliseconds span{};
};

// Does the case's work on the same memory in batches until the span is over, and gives the fastest batch.
// It checks nothing.
Times time_case(Device& device, const v1::Case& test, Results results, Timing timing);

// Only builds the case's pipeline, and gives what the driver made of it.
std::vector<Executable> inspect_case(Device& device, const v1::Case& test, Results results,
                                     bool with_listings);

}  // namespace shaderd::vulkan
