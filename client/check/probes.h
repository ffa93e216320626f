#pragma once

#include <optional>
#include <span>

#include "check/listing.h"
#include "interpreter/options.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::check {

// A register as an instruction leaves it.
struct Probe {
  uint32_t offset = 0;
  unsigned code = 0;

  bool is_scalar() const { return code < operand::kVgpr0; }
  bool operator==(const Probe&) const = default;
};

// One for each register that the instruction writes, if it is safe to look at them.
std::vector<Probe> probes_of(const Instruction& inst, unsigned wave_size);

// A case whose guest code has been rewritten to log some registers. It runs like any other, so the recompiler
// has no part in this.
struct ProbedCase {
  // An entry is the probe's number, counting from one, and the register's value.
  static constexpr uint32_t kEntryBytes = 8;

  // Whether the address is in an entry that some thread owns.
  bool logs_at(uint64_t address) const {
    return address - log_address < log_bytes && (address - log_address) / kEntryBytes % slots != 0;
  }

  v1::Case test;
  uint64_t log_address = 0;
  uint32_t log_bytes = 0;
  // The threads' entries interleave. Lanes that had no thread at the start share the first slot.
  uint32_t slots = 0;
};

// Only threads near `focus` log: its group, its instance or its pixel. Gives nothing if the shader is linked,
// or leaves no registers free.
std::optional<ProbedCase> add_probes(const v1::Case& test, int request, std::span<const Probe> probes,
                                     const interpreter::Thread& focus);

}  // namespace shaderd::check
