#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/error.h"
#include "common/guest_memory.h"
#include "common/plan.h"
#include "common/request.h"

namespace shaderd {

// Numbered as shaderd.v1.Poison.
enum class Poison : uint32_t { None, Null, Unmapped, BadType, BadFormat };

// shaderd.v1.Descriptor, laid out so that the C API can hand it out as it is.
struct Descriptor {
  std::array<uint32_t, 8> words{};
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t word_count = 0;
  Poison poison = Poison::None;
};

enum class Evaluation : uint8_t {
  Ok,
  GuardFailed,  // the plan was made for other code; another plan under the same key may fit
  Failed,       // see Evaluator::error
};

// Runs verified plans. One instance serves one thread, and allocates only when it meets a plan larger
// than any before. What it returns is valid until the next run.
class Evaluator {
 public:
  Evaluation run(const Plan& plan, const DrawInputs& draw, GuestMemory& memory);

  std::span<const uint32_t> specialisation() const;
  std::span<const Descriptor> descriptors() const;
  std::span<const uint32_t> data() const;
  // Every range that the run asked for, whether or not it was mapped.
  std::span<const AddressRange> reads() const;
  // MissingMemory, UnmappedMemory or InvalidRequest, after Evaluation::Failed.
  Error error() const;
};

}  // namespace shaderd
