#pragma once

#include "recompiler/ir/builder.h"

// Guest addresses that only the GPU knows, which go through the page table of common/page_table.h.
namespace shaderd {

struct Pointer {
  ir::Value low;
  ir::Value high;
};

Pointer advanced(ir::Builder& b, Pointer pointer, ir::Arg bytes);

// From a guest address to a Vector4: the device address of its dword, and its room twice. That is the bytes
// from there to the end of the page, or of the next if that follows on the device too. An unmapped page has
// none.
extern const ir::Routine kWalkPageTable;
// Which room an access asks, by where it ends. The second leaves out the next page, so a driver drops its
// loads.
constexpr uint32_t room_for(uint32_t end) { return end > 4 ? 2 : 3; }

// From lanes, a guest address and an offset, to a Vector3: a device address and whether the lane reaches it.
// If it does not, the address is that of a zero. An unmapped one is reported.
extern const ir::Routine kReachDword;

void report_unmapped(ir::Builder& b, ir::Value lanes, ir::Value low, ir::Value high);

}  // namespace shaderd
