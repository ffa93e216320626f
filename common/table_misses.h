#pragma once

#include <span>
#include <vector>

#include "common/plan_machine.h"

// A miss is a key that a table does not list. A module reports it through the fault buffer, the emulator
// passes the report back with a later draw, and the table then has a record for it.
namespace shaderd::table_miss {

// A report is one fault for each word of the key, which is its low word. Its high word has this flag, the
// word's number from kWordBit up, and below that a tag for the stage and the source.
inline constexpr uint32_t kFlag = 1U << 31;
inline constexpr uint32_t kWordBit = 28;
inline constexpr uint32_t kStageBit = 24;

struct Miss {
  uint32_t source;  // among the table's
  TableKeys keys;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the implied 0 for a pointer.
  auto operator<=>(const Miss&) const = default;
};

// Those of the faults that belong to the table, in order and each once.
void find_misses(const PlanResource& table, std::span<const uint64_t> faults, std::vector<Miss>& misses);

// The reports of both lists, each once.
std::vector<uint64_t> merge(std::span<const uint64_t> known, std::span<const uint64_t> fresh);

// A module has no loop to search with, so misses get a perfect hash, by "hash and displace". Offsets count
// from the start of the index.
//
//   hash   the seed, mixed with the source plus one and then with each word of the key
//   cell   mix(hash, the displacement in cell `hash & mask`) & mask
//   entry  the source plus one, the key's words, and its record
inline constexpr uint32_t kSeed = 0;
inline constexpr uint32_t kMask = 1;
inline constexpr uint32_t kCells = 2;  // each a displacement and an entry
inline constexpr uint32_t kMultiplier = 0x9e3779b1;

constexpr uint32_t mix(uint32_t hash, uint32_t word) {
  const uint32_t product = (hash ^ word) * kMultiplier;
  return product ^ product >> 16;
}

// `records` has one for each miss, as an offset from the index's end.
std::vector<uint32_t> make_index(std::span<const Miss> misses, uint32_t width,
                                 std::span<const uint32_t> records);

}  // namespace shaderd::table_miss
