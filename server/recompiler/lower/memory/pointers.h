#pragma once

#include "recompiler/ir/builder.h"

// Guest addresses that only the GPU knows, which go through the page table of common/page_table.h.
namespace shaderd {

struct Pointer {
  ir::Value low;
  ir::Value high;
};

Pointer advanced(ir::Builder& b, Pointer pointer, ir::Arg bytes);

// From a guest address to a Vector3: the device address of its dword, and its room. That is the bytes from
// there to the end of the page, or of the next if that follows on the device too. An unmapped page has none.
extern const ir::Routine kWalkPageTable;

// From lanes, a guest address and an offset, to a Vector3: a device address and whether the lane reaches it.
// If it does not, the address is that of a zero. An unmapped one is reported.
extern const ir::Routine kReachDword;

void report_unmapped(ir::Builder& b, ir::Value lanes, ir::Value low, ir::Value high);

}  // namespace shaderd
