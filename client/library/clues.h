#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/guest_memory.h"

namespace shaderd::library {

// The memory that analysing a shader has asked for, so that later draws can send it unasked.
//
// By the time that the daemon asks, a draw that did not wait is over, and a ring buffer has moved on. But two
// requests show which word the address moves with, be it a pointer, an offset or an index, in the user data
// or in memory that an earlier clue leads to.
class Clues {
 public:
  // One draw's words that an address may move with, each under a number that is the same for all draws.
  using Words = std::map<uint64_t, uint32_t>;

  // Appends where the clues lead for this draw.
  Words follow(std::span<const uint32_t> user_data, GuestMemory& memory,
               std::vector<AddressRange>& out) const;
  void learn(const AddressRange& asked, const Words& words);

 private:
  // The range at base + scale * word. With a scale of zero it stays where it is.
  struct Rule {
    uint64_t word = 0;
    uint64_t scale = 0;
    uint64_t base = 0;
    uint64_t size = 0;
  };
  struct Clue {
    Rule rule;
    uint64_t first_word;  // the number of the first word that it leads to
  };
  struct Sighting {
    uint64_t address;
    Words words;
  };

  static constexpr size_t kMostClues = 64;
  static constexpr size_t kMostSightings = 8;
  static constexpr size_t kRulesForOneRange = 4;
  static constexpr int64_t kLargestScale = 1 << 20;
  static constexpr uint64_t kWordsOfClue = 16;
  static constexpr uint64_t kFirstMemoryWord = 1 << 16;  // those below are user data

  void add(const Rule& rule);

  std::vector<Clue> clues_;  // oldest first, so each follows the one that its word comes from
  std::vector<Sighting> sightings_;
  uint64_t next_word_ = kFirstMemoryWord;
};

}  // namespace shaderd::library
