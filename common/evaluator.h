#pragma once

#include <array>
#include <cstdint>
#include <memory>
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
  std::span<const Descriptor> descriptors() const { return {descriptors_.data(), descriptor_count_}; }
  // For each shape of each variable table, its descriptors.
  std::span<const DescriptorRange> tables() const { return ranges_; }
  std::span<const uint32_t> data() const { return {data_.data(), data_size_}; }
  // Every range that the result depends on, whether or not it was mapped.
  std::span<const AddressRange> reads() const { return log_.reads; }
  // After Evaluation::Failed.
  Error error() const;
  // Whether a written V# overlaps another, among those whose flags ask.
  bool found_overlap() const { return found_overlap_; }

 private:
  // Tables that were resolved lately, whatever plan they came from.
  static constexpr size_t kRememberedTables = 32;

  struct Remembered {
    Table table;
    uint64_t last_run = 0;
    uint64_t scan = 0;  // numbers every scan of every table
  };

  // A table in one draw's results.
  struct Placed {
    const Table* table = nullptr;
    const PlanResource* resource = nullptr;
    uint64_t scan = 0;
    uint32_t head = 0;
    uint32_t body = 0;
    size_t first_descriptor = 0;
  };

  struct Extent {
    uint64_t begin;
    uint64_t end;
  };

  bool guards_hold(const Plan& plan, GuestMemory& memory);
  bool code_matches(const CodeGuard& guard, GuestMemory& memory);
  // Each returns whether the resource is usable.
  bool add_descriptor(const PlanResource& resource, uint32_t head);
  bool add_table(const Plan& plan, const PlanResource& resource, uint32_t head, const DrawInputs& draw,
                 GuestMemory& memory);
  Remembered& remember_table();
  void place_tables();
  void forget_alignment(const Plan& plan);
  // Calls visit(descriptor, flags) for each V# that is checked for overlap.
  void for_each_checked_buffer(const Plan& plan, auto visit) const;
  bool has_overlap(const Plan& plan);
  Evaluation fail(ErrorCode code);

  PlanMachine machine_;
  PlanMachine::Log log_;
  std::vector<uint32_t> specialisation_;
  std::vector<DescriptorRange> ranges_;
  // These two never shrink, so a table that lies where it did in the last draw need not be written again.
  std::vector<Descriptor> descriptors_;
  std::vector<uint32_t> data_;
  size_t descriptor_count_ = 0;
  uint32_t data_size_ = 0;
  ErrorCode failure_ = ErrorCode::Internal;
  std::vector<Extent> written_;
  bool found_overlap_ = false;
  std::array<bool, 2> misaligned_{};  // by ResourceKind

  std::vector<std::unique_ptr<Remembered>> tables_;
  std::vector<Placed> placed_;
  std::vector<Placed> placed_before_;
  Table::Description description_;
  uint64_t runs_ = 0;
  uint64_t scans_ = 0;
};

}  // namespace shaderd
