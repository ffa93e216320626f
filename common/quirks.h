#pragma once

#include <cstdint>

namespace shaderd {

enum class Quirk : uint8_t {
#define QUIRK(name, number, driver, text) name = number,
#include "common/quirks.def"
#undef QUIRK
};

// Lavapipe is one of Mesa's drivers. One that is not known counts as another of those.
enum class Driver : uint8_t { Nvidia, Lavapipe, Mesa };

struct Quirks {
  uint64_t bits = 0;  // bit n is the quirk numbered n

  // Those that only other drivers have.
  static constexpr Quirks absent_from(Driver own) {
    const Driver family = own == Driver::Lavapipe ? Driver::Mesa : own;
    uint64_t bits = 0;
#define QUIRK(name, number, driver, text) \
  bits |= uint64_t{Driver::driver != own && Driver::driver != family} << number;
#include "common/quirks.def"
#undef QUIRK
    return {bits};
  }
  constexpr bool has(Quirk quirk) const { return (bits >> static_cast<int>(quirk) & 1) != 0; }
};

}  // namespace shaderd
