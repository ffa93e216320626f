#pragma once

#include <cstdint>

namespace shaderd {

// A set of driver faults that modules work round.
struct Quirks {
  uint64_t bits = 0;  // bit n is the quirk numbered n
};

}  // namespace shaderd
