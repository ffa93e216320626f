#pragma once

#include <span>
#include <vector>

#include "common/plan_machine.h"

namespace shaderd {

// A table of descriptors, resolved: equal records are merged into slots, and each key is mapped to one.
// It keeps a copy of the memory that it was read from, so that it can tell when it still holds.
class Table {
 public:
  // Further shapes of image or sampler are poisoned.
  static constexpr uint32_t kMaxShapes = 32;
  // A table that is not variable has room for this many distinct records, or all its keys. Only more than
  // that make a new variant, with room for 16 times as many.
  static constexpr uint32_t kFirstCapacity = 256;

  // All but guest memory that the table depends on, in words.
  static void describe(const Plan& plan, const PlanResource& resource, const PlanMachine& machine,
                       std::vector<uint32_t>& description);
  const std::vector<uint32_t>& description() const { return description_; }

  bool is_current(GuestMemory& memory);
  void scan(const Plan& plan, const PlanResource& resource, PlanMachine& machine, GuestMemory& memory);

  // These append to a draw's results. The table's own words of the data start at `head`.
  void write_data(uint32_t head, std::vector<uint32_t>& data) const;
  void write_specialisation(std::vector<uint32_t>& specialisation) const;
  // For each shape, the table's capacity; or just what it holds, and where that is.
  void write_descriptors(std::vector<Descriptor>& descriptors) const;
  void write_descriptors(std::vector<Descriptor>& descriptors, std::vector<DescriptorRange>& ranges) const;
  void report_reads(PlanMachine::Log& log) const;
  // Whether any record is mapped. Bad records fail no draw.
  bool is_usable() const;

 private:
  class Recorder;

  struct Slot {
    Descriptor descriptor;
    Resolution resolution;
    uint32_t shape = 0;    // its place in shapes_
    uint32_t element = 0;  // among the slots of that shape
  };

  struct Keys {
    uint32_t first;
    uint32_t count;
  };

  struct Read {
    AddressRange range;
    ReadStatus status;
  };

  void scan_source(const TableSource& source, const ResourceUse& use, PlanMachine& machine, Recorder& memory);
  uint32_t slot_of(const ResourceUse& use, Descriptor descriptor);
  uint32_t& bucket_of(const Descriptor& descriptor);
  void arrange(const PlanResource& resource, uint32_t keys);
  Descriptor unused_slot() const;

  std::vector<uint32_t> description_;
  std::vector<Read> reads_;
  std::vector<std::byte> snapshot_;  // of the reads that succeeded
  AddressRange ask_ahead_;           // what to ask for, where a long table ran into missing memory

  std::vector<Slot> slots_;
  std::vector<uint32_t> buckets_;  // a slot plus one, by hash
  std::vector<Shape> shapes_;
  std::array<uint32_t, kMaxShapes> counts_{};  // of the slots of each shape
  std::vector<Keys> keys_;                     // of each source
  // For each source, the record of each key and then that of the keys beyond, as offsets from the first.
  std::vector<uint32_t> map_;
  uint32_t capacity_ = 0;
  ResourceKind kind_ = ResourceKind::Buffer;
  PlanMachine::Log key_log_;
};

}  // namespace shaderd
