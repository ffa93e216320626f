#pragma once

#include <cstddef>
#include <cstdint>

// Input past any of these is refused with ErrorCode::LimitExceeded.
namespace shaderd::limits {

inline constexpr size_t kCodeBytes = 4 << 20;
inline constexpr size_t kMemoryBytes = 64 << 20;
inline constexpr size_t kMemoryRegions = 1 << 16;
inline constexpr size_t kUserDataWords = 64;
inline constexpr size_t kTableMisses = 1 << 18;
inline constexpr uint32_t kGroupThreads = 1024;
inline constexpr uint32_t kLdsBytes = 64 << 10;
inline constexpr uint32_t kScratchBytes = 128 << 10;
// After every call has been inlined.
inline constexpr size_t kInstructions = 2 << 20;
inline constexpr size_t kBlocks = 1 << 17;
inline constexpr uint32_t kCallDepth = 16;

}  // namespace shaderd::limits
