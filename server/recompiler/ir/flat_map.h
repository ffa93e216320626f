#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace shaderd::ir {

// Maps 64-bit keys to 32-bit numbers that are not zero, with open addressing. Unlike the standard
// containers it keeps its memory when cleared, and allocates nothing per entry.
class FlatMap {
 public:
  FlatMap() { clear(); }

  static constexpr uint64_t key(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

  void clear() {
    slots_.assign(64, Slot{});
    used_ = 0;
  }

  // Zero for a new key, and the caller then stores its number. Valid until the next call.
  uint32_t& operator[](uint64_t key) {
    if (2 * used_ >= slots_.size()) grow();
    Slot& slot = find(key);
    used_ += slot.number == 0 ? 1 : 0;
    slot.key = key;
    return slot.number;
  }

 private:
  struct Slot {
    uint64_t key = 0;
    uint32_t number = 0;
  };

  Slot& find(uint64_t key) {
    const size_t mask = slots_.size() - 1;
    size_t at = key * 0x9e3779b97f4a7c15 >> std::countl_zero(mask);
    while (slots_[at].number != 0 && slots_[at].key != key) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    spare_.assign(slots_.begin(), slots_.end());
    slots_.assign(4 * spare_.size(), Slot{});
    for (const Slot& slot : spare_) {
      if (slot.number != 0) find(slot.key) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::vector<Slot> spare_;
  size_t used_ = 0;
};

}  // namespace shaderd::ir
