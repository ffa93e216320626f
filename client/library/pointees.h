#pragma once

#include <span>
#include <vector>

#include "common/draw_inputs.h"
#include "common/guest_memory.h"

namespace shaderd::library {

// The memory that a shader with no plan yet is likely to read: a little from wherever its user data points,
// from wherever that points, and so on. As in a conservative collector, any mapped address counts as a
// pointer, but a buffer's contents are left alone.
std::vector<AddressRange> pointees(std::span<const uint32_t> code, const DrawInputs& draw,
                                   GuestMemory& memory);

}  // namespace shaderd::library
