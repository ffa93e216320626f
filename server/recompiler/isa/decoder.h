#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "common/error.h"
#include "recompiler/isa/instruction.h"

namespace shaderd {

// Decodes the instruction at word `index` into `out`, or returns why it cannot: UnknownOpcode, TruncatedCode
// or InvalidOperand. Allocates only on failure.
//
// Every register range of a decoded instruction lies within one of v0-v255, s0-s105 with VCC, the trap
// registers, M0 or EXEC, or is null. Fields that the opcode does not use are ignored, as in hardware.
[[nodiscard]] std::optional<Error> decode(std::span<const uint32_t> code, size_t index, Chip chip,
                                          unsigned wave_size, Instruction& out);

}  // namespace shaderd
