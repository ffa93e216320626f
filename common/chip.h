#pragma once

#include <cstdint>

namespace shaderd {

// Numbered as shaderd.v1.Chip.
enum class Chip : uint8_t { Gfx1013, Gfx1030 };

}  // namespace shaderd
