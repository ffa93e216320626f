#pragma once

#include <span>
#include <vector>

#include "common/table_misses.h"
#include "common/watched_memory.h"

namespace shaderd {

// A table of descriptors, resolved: equal records are merged into slots, and each key is mapped to one.
// It keeps a copy of the memory that it was read from, so that it can tell when it still holds.
class Table {
 public:
  // Each shape of image or sampler has code of its own, and a long table may hold garbage. So records of any
  // further shape wait until a module has missed them.
  static constexpr uint32_t kMaxListedShapes = 32;

  // All but guest memory that a table depends on.
  struct Description {
    void assign(const Plan& plan, const PlanResource& resource, const PlanMachine& machine,
                std::span<const uint64_t> faults);
    bool operator==(const Description&) const = default;

    std::vector<uint32_t> words;
    std::vector<table_miss::Miss> misses;
  };

  bool is_of(const Description& description) const { return description_ == description; }
  bool is_current(GuestMemory& memory) const { return watched_.is_current(memory); }
  void scan(const Plan& plan, const PlanResource& resource, const Description& description,
            PlanMachine& machine, GuestMemory& memory);

  // A run for each shape: of just what the table holds if it is variable, and otherwise of one for each key.
  std::span<const Descriptor> descriptors() const { return descriptors_; }
  std::span<const DescriptorRange> runs() const { return runs_; }
  // Its records, maps and index go in the draw's data at `body`, and the words that lead there at `head`.
  uint32_t body_size() const { return static_cast<uint32_t>(records_.size() + map_.size() + index_.size()); }
  void write_head(uint32_t head, uint32_t body, std::span<uint32_t> data) const;
  void write_body(uint32_t body, std::span<uint32_t> data) const;
  size_t specialisation_size() const { return 2 + shapes_.size() * std::tuple_size_v<Shape>; }
  void write_specialisation(std::span<uint32_t> specialisation) const;
  void report_reads(PlanMachine::Log& log) const { watched_.report_reads(log); }
  // Whether any record is mapped. Bad records fail no draw.
  bool is_usable() const { return usable_; }
  bool has_inert_buffer() const { return has_inert_; }

 private:
  class Builder;

  struct Keys {
    uint32_t first;
    uint32_t count;
  };

  Description description_;
  WatchedMemory watched_;

  std::vector<Shape> shapes_;
  std::vector<Descriptor> descriptors_;
  std::vector<DescriptorRange> runs_;
  std::vector<Keys> keys_;  // of each source
  std::vector<uint32_t> records_;
  // For each source, the record of each key and then that of the keys beyond, as offsets in records_.
  std::vector<uint32_t> map_;
  std::vector<uint32_t> index_;  // see table_misses.h
  Misses misses_ = Misses::Impossible;
  bool usable_ = false;
  bool has_inert_ = false;
};

}  // namespace shaderd
