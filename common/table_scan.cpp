#include "common/table_scan.h"

#include <algorithm>

namespace shaderd {
namespace {

// A table with more keys than this is read a page at a time.
constexpr uint32_t kTinyTableKeys = 16;
// One with no more than this is read to its last key, whatever it meets.
constexpr uint32_t kShortTableKeys = 256;
// The most that a V# can bound. A larger one, such as one over all of memory, says nothing of its table.
constexpr uint64_t kMostHeapKeys = 1 << 20;
// After so many unmapped keys, only one in kHoleStep is tried.
constexpr uint32_t kHoleKeys = 1024;
constexpr uint32_t kHoleStep = 512;

class Scan {
 public:
  Scan(const TableSource& source, PlanMachine& machine, WatchedMemory& watched, WatchedMemory::Reader& memory)
      : source_(source), machine_(machine), watched_(watched), memory_(memory) {
    const uint32_t limit = machine.value(source.limit);
    const bool clamped = limit != 0 && limit <= source.keys;
    keys_ = clamped ? limit : source.keys;
    bounded_ = complete_ = clamped || (source.flags & TableSource::kUnbounded) == 0;
    memory.by_pages = keys_ > kTinyTableKeys;
  }

  bool run(const std::function<void(uint32_t)>& found) {
    const bool is_long = keys_ > kShortTableKeys;
    if (is_long) bound_by_buffer();
    uint32_t unmapped = 0;
    for (uint32_t n = 0; n < keys_; ++n) {
      const Record record = read(n);
      if (record == Record::Missing && is_long) {
        watched_.ask_ahead(log_.missing[0].address);
        break;
      }
      if (record == Record::Outside && is_long && !bounded_ && !lies_before_table(n)) break;
      found(n);
      if (record == Record::Outside && !log_.reads.empty() && ++unmapped > kHoleKeys) n = skip_hole(n);
    }
    return complete_ && (source_.flags & TableSource::kSparse) == 0;
  }

 private:
  enum class Record : uint8_t { Present, Outside, Missing };

  uint32_t key(uint32_t n) const { return machine_.value(source_.first) + n * source_.stride; }

  // Only the first load walks the table. Later ones follow what it holds.
  Record read(uint32_t n) {
    log_.clear();
    machine_.run_source(source_, {key(n)}, memory_, log_);
    if (log_.reads.empty())
      return log_.first_in_buffer || machine_.taint(source_.end - 1) != 0 ? Record::Outside : Record::Present;
    if (!log_.missing.empty() && log_.missing[0].address == log_.reads[0].address) return Record::Missing;
    return log_.unmapped == log_.reads[0].address ? Record::Outside : Record::Present;
  }

  // Where ids count from one or more, the first keys are negative.
  bool lies_before_table(uint32_t n) const {
    return static_cast<int32_t>(key(n)) < 0 && 0 - key(n) <= (keys_ - n) * uint64_t{source_.stride};
  }

  // Keys that step evenly through a V# end with it.
  void bound_by_buffer() {
    std::array<int64_t, 3> offsets{};
    for (uint32_t n = 0; n < offsets.size(); ++n) {
      if (read(n); !log_.first_in_buffer) return;
      offsets[n] = static_cast<int32_t>(log_.first_in_buffer->offset);
    }
    const int64_t size = log_.first_in_buffer->size;
    const int64_t step = offsets[1] - offsets[0];
    if (size != 0 && (step <= 0 || offsets[2] - offsets[1] != step)) return;
    const uint64_t inside = size == 0 ? 0 : std::max<int64_t>(size - offsets[0] + step - 1, 0) / step;
    if (inside > (bounded_ ? keys_ : kMostHeapKeys)) return;
    // A key with no bound may also be negative.
    complete_ |= size == 0 || offsets[0] < step;
    bounded_ = true;
    keys_ = static_cast<uint32_t>(inside);
  }

  // Returns the last key that is taken to be unmapped.
  uint32_t skip_hole(uint32_t n) {
    if (n < dense_until_) return n;
    for (; n + 1 < keys_; n = dense_until_) {
      dense_until_ = std::min(n + kHoleStep, keys_ - 1);
      if (read(dense_until_) != Record::Outside) break;
      complete_ = false;
    }
    return n;
  }

  const TableSource& source_;
  PlanMachine& machine_;
  WatchedMemory& watched_;
  WatchedMemory::Reader& memory_;
  PlanMachine::Log log_;
  uint32_t keys_;
  uint32_t dense_until_ = 0;
  bool bounded_;
  bool complete_;
};

}  // namespace

bool scan_source(const TableSource& source, PlanMachine& machine, WatchedMemory& watched,
                 WatchedMemory::Reader& memory, const std::function<void(uint32_t)>& found) {
  return Scan(source, machine, watched, memory).run(found);
}

}  // namespace shaderd
