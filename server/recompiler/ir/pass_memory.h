#pragma once

#include "common/geometry_state.h"
#include "recompiler/ir/idioms.h"
#include "recompiler/ir/memory.h"

// The dwords of the PASS_MEMORY binding. After the header come, for each list, its entries, its checkpoints
// and a record for each of its groups, and last the indices that draw those. No pass reads a word of these
// that it writes.
namespace shaderd::pass_memory {

inline constexpr uint32_t kNeededKib = 0;
inline constexpr uint32_t kOverran = 1;
inline constexpr uint32_t kDrawCommand = 4;
// The firstIndex and the firstInstance of that command, if it is an indexed draw.
inline constexpr uint32_t kFirstDrawnIndex = kDrawCommand + 2;
inline constexpr uint32_t kFirstDrawnInstance = kDrawCommand + 4;
inline constexpr uint32_t kHeaderDwords = 64;
// Vulkan's least maxMeshWorkGroupTotalCount.
inline constexpr uint32_t kMostGroups = 1 << 22;

// Where the header describes the draws, and the patches that a hull program has made of them.
enum List : uint32_t { kDraws = 12, kPatches = 28 };

enum ListWord : uint32_t {
  kGroupDispatch = 0,
  kGroups = 3,  // as many as there is room for
  kEntryDispatch = 4,
  kEntryCount = 7,
  kEntries,
  kCheckpoints,
  kRecords,
  kEnd,
  kRecordDwords,
  // Of a hull program's records.
  kPatchesInRecord,
  kRingInRecord,
};

// An entry is a draw, or a patch as a list of its primitives' vertices.
enum EntryWord : uint32_t {
  kFirstGroup,
  kFirstCheckpoint,
  kCount,
  kInstances,
  kFirstIndex,
  kBaseVertex,
  kBaseInstance,
  kParts,
  kEntryDwords,

  kFactors = kFirstIndex,
  kRing,
  kPlace,  // among its hull group's patches
  kPatchId,
};

// With primitive restart, what a group has to know of the indices. Bit n of a mask stands for the nth
// position at which one of its primitives might end.
enum CheckpointWord : uint32_t { kRunStart, kEarlierPrimitives, kRestartMask, kEndMask, kCheckpointDwords };

// A hull group's record. Its part of the off-chip ring follows the factors.
enum HullWord : uint32_t { kPatchCount, kFirstPatchId, kFirstFactor = 4 };

inline ir::HostAccess access_by(ir::Unit unit) { return {.space = ir::HostSpace::Passes, .unit = unit}; }

inline ir::Value read(ir::Builder& b, ir::Arg dword) {
  return b.read_constant({access_by(ir::Unit::Dword).imm()}, 0, dword);
}
inline ir::Value read(ir::Builder& b, List list, ListWord word) { return read(b, uint32_t{list} + word); }
inline void write(ir::Builder& b, ir::Value lanes, ir::Arg dword, ir::Arg data) {
  b.write_words({access_by(ir::Unit::Dword).imm()}, lanes, 0, dword, data);
}

// These take a multiple of 4. Fields of one record share its shift.
inline ir::Value vector_index(ir::Builder& b, ir::Arg dword) {
  const auto [base, offset] = ir::split_offset(b.function(), b.value_of(dword));
  return offset % 4 == 0 && offset <= INT32_MAX ? b.add(b.shr(base, 2), offset / 4) : b.shr(dword, 2);
}
inline ir::Value read_vector(ir::Builder& b, ir::Arg dword) {
  return b.read_constant({access_by(ir::Unit::Vector).imm(), ir::Type::Vector4}, 0, vector_index(b, dword));
}
inline void write_vector(ir::Builder& b, ir::Value lanes, ir::Arg dword, ir::Value vector) {
  b.write_words({access_by(ir::Unit::Vector).imm()}, lanes, 0, vector_index(b, dword), vector);
}

// Of the running workgroup, in its draw or its dispatch.
inline ir::Value group_number(ir::Builder& b) {
  return b.add(b.group_id({0}), b.mul(b.group_id({1}), MeshLaunch::kGroupsInRow));
}

inline ir::Value record_of(ir::Builder& b, List list, ir::Value group, ir::Arg dwords) {
  return b.add(read(b, list, kRecords), b.mul(group, dwords));
}

}  // namespace shaderd::pass_memory
