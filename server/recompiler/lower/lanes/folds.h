#pragma once

#include <span>

#include "recompiler/ir/lane_fold.h"
#include "recompiler/lower/lanes/host_wave.h"

namespace shaderd {

// Replaces the words of the lanes that an invocation carries by their reduction or scan.
void fold_lanes(ir::Builder& b, const HostWave& host, ir::LaneFold fold, std::span<ir::Value> words);

}  // namespace shaderd
