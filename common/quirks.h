#pragma once

#include <cstdint>

namespace shaderd {

enum class Quirk : uint8_t {
#define QUIRK(name, number, driver, text) name = number,
#include "common/quirks.def"
#undef QUIRK
};

// Those that have quirks, and any other.
enum class Driver : uint8_t { Nvidia, Lavapipe, Other };

struct Quirks {
  uint64_t bits = 0;  // bit n is the quirk numbered n

  // Those that only other drivers have.
  static constexpr Quirks absent_from(Driver own) {
    uint64_t bits = 0;
#define QUIRK(name, number, driver, text) bits |= uint64_t{Driver::driver != own} << number;
#include "common/quirks.def"
#undef QUIRK
    return {bits};
  }
  constexpr bool has(Quirk quirk) const { return (bits >> static_cast<int>(quirk) & 1) != 0; }
};

}  // namespace shaderd
