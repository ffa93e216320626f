#pragma once

#include "recompiler/lower/context.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// What the analysis of a shader says about how its lanes may be run.
struct WaveNeeds {
  std::string observer;  // of another lane, or nothing
  bool whole_wave_mode = false;
  uint32_t patch_lanes = 0;
};

// Picks the cheapest model that is exact, and records it and what it needs in `lowering`.
void choose_wave_model(const WaveNeeds& needs, const Resources& resources, Lowering& lowering);

}  // namespace shaderd
