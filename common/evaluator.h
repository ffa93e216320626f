#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/descriptor.h"
#include "common/draw_inputs.h"
#include "common/error.h"
#include "common/guest_memory.h"
#include "common/plan.h"
#include "common/plan_machine.h"
#include "common/table.h"

namespace shaderd {

enum class Evaluation : uint8_t {
  Ok,
  GuardFailed,  // the plan was made for other code; another plan under the same key may fit
  Failed,       // see Evaluator::error
};

// Runs verified plans. One instance serves one thread, and allocates only when it meets a plan or a table
// larger than any before. What it returns is valid until the next run.
class Evaluator {
 public:
  Evaluation run(const Plan& plan, const DrawInputs& draw, GuestMemory& memory);

  std::span<const uint32_t> specialisation() const { return specialisation_; }
  std::span<const Descriptor> descriptors() const { return descriptors_; }
  // For each shape of each variable table, its descriptors.
  std::span<const DescriptorRange> tables() const { return ranges_; }
  std::span<const uint32_t> data() const { return data_; }
  // Every range that the result depends on, whether or not it was mapped.
  std::span<const AddressRange> reads() const { return log_.reads; }
  // MissingMemory, UnmappedMemory or InvalidRequest, after Evaluation::Failed.
  Error error() const;

 private:
  // Tables that were resolved lately, whatever plan they came from.
  static constexpr size_t kRememberedTables = 32;

  struct Remembered {
    Table table;
    uint64_t last_use = 0;
  };

  bool guards_hold(const Plan& plan, GuestMemory& memory);
  bool code_matches(const CodeGuard& guard, GuestMemory& memory);
  // Each returns whether the resource is usable.
  bool add_descriptor(const PlanResource& resource, uint32_t head);
  bool add_table(const Plan& plan, const PlanResource& resource, uint32_t head, GuestMemory& memory);
  Evaluation fail(ErrorCode code);

  PlanMachine machine_;
  PlanMachine::Log log_;
  std::vector<uint32_t> specialisation_;
  std::vector<Descriptor> descriptors_;
  std::vector<Descriptor> variable_;  // of variable tables, until all the others are known
  std::vector<DescriptorRange> ranges_;
  std::vector<uint32_t> data_;
  ErrorCode failure_ = ErrorCode::Internal;

  std::vector<Remembered> tables_;
  std::vector<uint32_t> description_;
  uint64_t table_uses_ = 0;
};

}  // namespace shaderd
