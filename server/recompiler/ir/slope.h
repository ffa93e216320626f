#pragma once

#include <cstdint>

namespace shaderd::ir {

// The immediate of Derivative. A fine one is taken along the lane's own row or column.
enum Slope : uint32_t { kAcross = 0, kDown = 1, kCoarse = 2 };

}  // namespace shaderd::ir
