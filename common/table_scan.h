#pragma once

#include <functional>

#include "common/watched_memory.h"

namespace shaderd {

// Runs a source for its keys in turn, as far as its table goes. The machine holds the key's descriptor during
// each call of `found`, which is given the key's number. Some keys in a long hole are skipped.
//
// Returns whether every key that was left out, if there is any, is known to read zero.
bool scan_source(const TableSource& source, PlanMachine& machine, WatchedMemory& watched,
                 WatchedMemory::Reader& memory, const std::function<void(uint32_t)>& found);

}  // namespace shaderd
