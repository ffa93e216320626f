#pragma once

#include <cstdint>

// What the waves of a group have in common.
namespace shaderd::ir {

// The words that ReadGroupWord reaches. Those from kStageWords on are the stage's own.
enum GroupWord : uint32_t { kEvenRoundWord, kOddRoundWord, kLaunchOrderWord, kSpillWord, kStageWords };

// The shader's cycles, or the chip's 100 MHz clock.
enum Timer : uint32_t { kCycles, kRealTime };

}  // namespace shaderd::ir
