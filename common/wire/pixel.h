#pragma once

#include "common/pixel_state.h"

namespace shaderd::v1 {
class PixelEffects;
class PixelState;
}  // namespace shaderd::v1

namespace shaderd::wire {

// Takes what fits. validate() refuses the rest.
PixelState from_proto(const v1::PixelState& message);
void to_proto(const PixelState& state, v1::PixelState& out);

PixelEffects from_proto(const v1::PixelEffects& message);
void to_proto(const PixelEffects& effects, v1::PixelEffects& out);

}  // namespace shaderd::wire
