#pragma once

#include "recompiler/lift/lifter.h"

namespace shaderd {

// Gives the registers the values that a compute wave starts with.
void set_up_compute_registers(Lifter& lifter);

inline uint32_t waves_in_group(const ShaderInfo& shader) {
  return (shader.compute.threads() + shader.wave_size - 1) / shader.wave_size;
}

}  // namespace shaderd
