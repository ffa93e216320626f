#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "recompiler/support/vector.h"

namespace shaderd {

// Maps 64-bit keys to 32-bit numbers that are not zero, with open addressing. Unlike the standard
// containers it allocates nothing per entry.
class FlatMap {
 public:
  static constexpr uint64_t key(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

  void clear() {
    slots_.clear();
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

  [[gnu::noinline]] void grow() {
    const Vector<Slot> old = std::exchange(slots_, Vector<Slot>(std::max<size_t>(64, 4 * slots_.size())));
    for (const Slot& slot : old) {
      if (slot.number != 0) find(slot.key) = slot;
    }
  }

  Vector<Slot> slots_;
  size_t used_ = 0;
};

}  // namespace shaderd
