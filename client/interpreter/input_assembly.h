#pragma once

#include <cstdint>
#include <vector>

#include "interpreter/memory.h"

namespace shaderd::v1 {
class Draw;
}

namespace shaderd::interpreter {

// The vertex indices of one primitive.
using Corners = std::vector<uint32_t>;

// The primitives of one instance, in Vulkan's vertex orders, which keep the winding and the provoking vertex.
// Only a geometry half sees adjacent vertices.
std::vector<Corners> assemble(const v1::Draw& draw, const Memory& memory, bool with_adjacency);

}  // namespace shaderd::interpreter
