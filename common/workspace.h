#pragma once

#include <cstdint>

// The dwords of the WORKSPACE binding. Modules leave every lock, turn and claim as zero.
namespace shaderd::workspace {

// Counts the reads of a clock, on a host that has none.
inline constexpr uint32_t kClock = 0;
// Numbers a dispatch's groups in the order in which they start.
inline constexpr uint32_t kLaunched = 1;
// For each counter of ds_ordered_count, the wave whose turn it is.
inline constexpr uint32_t kTurns = 64;
// For 64-bit atomics, on a host that has none.
inline constexpr uint32_t kLocks = 512;
inline constexpr uint32_t kLockCount = 512;
// A slot holds the part of a group's LDS that the host has no room for. Its claim counts the invocations that
// use it.
inline constexpr uint32_t kClaims = 1024;
inline constexpr uint32_t kMostSlots = 1024;
inline constexpr uint32_t kSlots = kClaims + kMostSlots;
inline constexpr uint32_t kSlotDwords = 16 << 10;

}  // namespace shaderd::workspace
