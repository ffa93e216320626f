#pragma once

#include <string_view>

#include "recompiler/passes/lowering.h"
#include "recompiler/resources/resources.h"

namespace shaderd {

// Why a module cannot run each lane by itself, or nothing if it can. `observer` is what WaveAnalysis found in
// the shader alone.
std::string_view reason_for_whole_waves(std::string_view observer, const Resources& resources,
                                        const Lowering& lowering);

}  // namespace shaderd
