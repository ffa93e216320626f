#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/guest_memory.h"

namespace shaderd::library {

// The memory that analysing a shader has asked for, so that later draws can send it unasked.
//
// By the time that the daemon asks, a draw that did not wait is over, and a ring buffer has moved on. So a
// range just past a pointer in the user data is kept as an offset from that pointer.
class Clues {
 public:
  void learn(std::span<const AddressRange> asked, std::span<const uint32_t> user_data);
  void append_ranges(std::span<const uint32_t> user_data, std::vector<AddressRange>& out) const;

 private:
  static constexpr size_t kMost = 64;
  static constexpr uint64_t kReach = 64 << 10;

  struct Clue {
    std::optional<size_t> pointer;  // the index of its low word
    AddressRange range;

    bool operator==(const Clue&) const = default;
  };

  std::vector<Clue> clues_;  // oldest first
};

}  // namespace shaderd::library
