#pragma once

#include <cstdint>

// The two storage buffers, of 32-bit words, through which a module reaches addresses that only the GPU knows.
namespace shaderd::page_table {

// A guest address is three indices and an offset, of 12 bits each. The root table starts at word 0. An entry
// of the root, or of a middle table, is the word at which the next table starts. An entry of a last table is
// two words: the low and the high word of the page's device address. Zero means unmapped at every level.
inline constexpr uint32_t kBits = 12;
inline constexpr uint32_t kPageBytes = 1 << kBits;
inline constexpr uint32_t kEntries = 1 << kBits;

// The two words after the root are the device address of a dword that holds zero. Loads from unmapped pages
// go there, and so need no branch. lavapipe runs a uniform load even if its branch is not taken.
inline constexpr uint32_t kZeroAddress = kEntries;

// Word 0 of the fault buffer counts accesses to unmapped pages, and word 1 is unused. The low and the high
// word of each one's address follow, as far as they fit.
inline constexpr uint32_t kFaultCount = 0;
inline constexpr uint32_t kFirstFault = 2;

}  // namespace shaderd::page_table
