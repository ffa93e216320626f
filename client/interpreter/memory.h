#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "interpreter/bits.h"

namespace shaderd::interpreter {

// Up to 16 bytes that one access reaches. Out of range it has none, so it reads zero and drops a store.
struct Cell {
  static Cell within(std::span<uint8_t> memory, uint64_t offset, unsigned size);

  Int load() const;
  void store(Int value) const;

  std::span<uint8_t> bytes;
  std::optional<uint64_t> address;  // unless it is in LDS, GDS or scratch
};

// The guest's address space.
class Memory {
 public:
  struct Region {
    uint64_t address = 0;
    std::vector<uint8_t> bytes;

    bool operator==(const Region&) const = default;
  };

  // Regions that touch become one, and where they overlap the later counts.
  void map(uint64_t address, std::string_view bytes);

  // As much of the range as is mapped from its start on.
  std::span<uint8_t> bytes(uint64_t address, uint64_t size);
  std::string_view view(uint64_t address, uint64_t size) const;
  Cell cell(uint64_t address, unsigned size);

  // In the order of their addresses.
  const std::vector<Region>& regions() const { return regions_; }
  bool operator==(const Memory&) const = default;

 private:
  std::vector<Region> regions_;
};

}  // namespace shaderd::interpreter
