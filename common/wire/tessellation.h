#pragma once

#include "common/tessellation_state.h"

namespace shaderd::v1 {
class HullState;
class PatchMemory;
class TessellationLimits;
class Tessellator;
}  // namespace shaderd::v1

namespace shaderd::wire {

Tessellator from_proto(const v1::Tessellator& message);
void to_proto(const Tessellator& tessellator, v1::Tessellator& out);

// These leave out the messages within it.
HullState from_proto(const v1::HullState& message);
void to_proto(const HullState& state, v1::HullState& out);

TessellationLimits from_proto(const v1::TessellationLimits& message);
void to_proto(const TessellationLimits& limits, v1::TessellationLimits& out);

PatchMemory from_proto(const v1::PatchMemory& message);
void to_proto(const PatchMemory& memory, v1::PatchMemory& out);

}  // namespace shaderd::wire
