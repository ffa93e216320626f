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
#include "common/overlap_check.h"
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

  std::span<const uint32_t> specialisation() const { return {specialisation_.data(), ends_.shape}; }
  std::span<const Descriptor> descriptors() const { return {descriptors_.data(), ends_.descriptor}; }
  // For each shape of each variable table, its descriptors.
  std::span<const DescriptorRange> tables() const { return ranges_; }
  std::span<const uint32_t> data() const { return {data_.data(), ends_.data}; }
  // Every range that the result depends on, whether or not it was mapped.
  std::span<const AddressRange> reads() const { return log_.reads; }
  // After Evaluation::Failed.
  Error error() const;
  // Among the descriptors whose flags ask.
  Overlaps overlaps() const {
    return {buffer_overlap_.found(), image_overlap_.found(), buffer_overlap_.found_constants()};
  }
  // The resources that are scratch memory although the plan takes them for buffers, or the reverse.
  std::span<const uint32_t> mistaken_resources() const { return mistaken_; }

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

  // How far the results reach.
  struct Ends {
    size_t descriptor = 0;
    size_t shape = 0;
    uint32_t data = 0;
  };

  // The most that any plan has had. The results have room for as many, tables aside.
  struct Room {
    size_t resources = 0;
    size_t constants = 0;
  };

  // What a run has seen of its descriptors.
  struct Findings {
    void add_buffer(const ResourceUse& use, bool is_inert, bool is_missing);

    bool is_usable;
    // BufferUse bits: of all, and of those V#s that are inert or may be.
    uint32_t buffer_uses = 0;
    uint32_t inert_uses = 0;
    uint32_t misaligned_classes = 0;  // a bit for each BufferClass
  };

  bool guards_hold(const Plan& plan, GuestMemory& memory);
  bool code_matches(const CodeGuard& guard, GuestMemory& memory);
  void forget_tables();
  void make_room_past(Ends used, Room room);
  void add_descriptor(const Plan& plan, const PlanResource& resource, Ends& ends, Findings& findings);
  void check_overlap(const ResourceUse& use, const Descriptor& descriptor);
  // Adds to ends_.
  const Table& add_table(const Plan& plan, const PlanResource& resource, const DrawInputs& draw,
                         GuestMemory& memory);
  Remembered& remember_table();
  void place_tables();
  void forget_alignment(const Plan& plan, uint32_t classes);
  Evaluation fail(ErrorCode code);

  PlanMachine machine_;
  PlanMachine::Log log_;
  std::vector<DescriptorRange> ranges_;
  // These never shrink, so a table that lies where it did in the last draw need not be written again.
  std::vector<Descriptor> descriptors_;
  std::vector<uint32_t> specialisation_;
  std::vector<uint32_t> data_;
  Room room_;
  Ends ends_;
  ErrorCode failure_ = ErrorCode::Internal;
  OverlapCheck buffer_overlap_;
  OverlapCheck image_overlap_;
  std::vector<uint32_t> mistaken_;

  std::vector<std::unique_ptr<Remembered>> tables_;
  std::vector<Placed> placed_;
  std::vector<Placed> placed_before_;
  Table::Description description_;
  uint64_t runs_ = 0;
  uint64_t scans_ = 0;
};

}  // namespace shaderd
