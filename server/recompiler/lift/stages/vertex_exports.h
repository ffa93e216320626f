#pragma once

#include "recompiler/ir/stage.h"
#include "recompiler/lift/lifter.h"

namespace shaderd {

// The position and parameter exports of whichever stage comes before the rasteriser. They are gathered in the
// lifter's stage variables and leave together at the end, so that every output is written on every path, and
// once.

// The stage variables below this one are taken.
inline constexpr uint32_t kExportVariables = 4 * ir::kVertexVectors;

// Bit n is set if some instruction exports parameter n.
uint32_t exported_parameters(std::span<const Instruction> code);
// Returns true for the export of a primitive, which is left to the caller.
bool gather_export(Lifter& lifter, const Instruction& inst);
// Emits an ExportVertex for the position, and then for each other vector.
void send_exports(Lifter& lifter, uint32_t parameters, ir::Value lanes = ir::kTrue);

}  // namespace shaderd
