#pragma once

#include <array>
#include <cstdint>

#include "recompiler/isa/instruction.h"

// What NGG programs and the geometry engine agree on.
namespace shaderd::ngg {

inline constexpr uint32_t kGroupInfoSgpr = 2;
inline constexpr uint32_t kWaveInfoSgpr = 3;
// Each has two of a primitive's vertices.
inline constexpr std::array<uint32_t, 3> kOffsetVgprs{0, 1, 4};
inline constexpr uint32_t kPrimitiveIdVgpr = 2;
inline constexpr uint32_t kInvocationVgpr = 3;
inline constexpr uint32_t kVertexIndexVgpr = 5;
inline constexpr uint32_t kFastInstanceVgpr = 6;
inline constexpr uint32_t kInstanceIndexVgpr = 8;
// A domain program has these instead.
inline constexpr uint32_t kOffChipSgpr = 4;
inline constexpr uint32_t kCoordinateVgpr = 5;
inline constexpr uint32_t kPatchInGroupVgpr = 7;
inline constexpr uint32_t kPatchIdVgpr = 8;

inline constexpr uint32_t kNullTarget = 9;
inline constexpr uint32_t kPrimitiveTarget = 20;

// The primitive word has the slot of each corner.
inline constexpr uint32_t kSlotMask = 0x1ff;
inline constexpr uint32_t kSlotStride = 10;
inline constexpr uint32_t kNullPrimitive = 1U << 31;

// For GS_ALLOC_REQ, M0 has the vertices at bit 0 and the primitives here.
inline constexpr uint32_t kAllocatedPrimitivesBit = 12;
inline constexpr uint32_t kAllocatedBits = 11;

inline bool is_allocation(const Instruction& message) { return (message.alu.simm16 & 15) == 9; }

}  // namespace shaderd::ngg
