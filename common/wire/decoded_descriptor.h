#pragma once

#include "common/descriptor.h"

namespace shaderd::v1 {
class Descriptor;
}

namespace shaderd::wire {

// Fills Descriptor.decoded, unless the descriptor is poisoned.
void write_decoded(const Descriptor& descriptor, v1::Descriptor& out);

}  // namespace shaderd::wire
