#pragma once

#include <functional>
#include <memory>

#include "interpreter/wave.h"

namespace shaderd::interpreter {

// Runs groups 0 to `count` - 1 in the order that the machine's choices say. `launch` makes one, and `retire`
// sees it once all its waves have ended. A wave that waits for another, at a barrier or by spinning on
// memory, lets that one run.
void run_groups(Machine& machine, uint64_t count,
                const std::function<std::unique_ptr<Group>(uint64_t)>& launch,
                const std::function<void(uint64_t, const Group&)>& retire = {});

}  // namespace shaderd::interpreter
