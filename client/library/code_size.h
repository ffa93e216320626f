#pragma once

#include "library/callback_memory.h"

namespace shaderd::library {

// The bytes of the shader at `address`, as shaderd_code_size describes them. Throws Error.
uint32_t code_size(const CallbackMemory& memory, uint64_t address);

}  // namespace shaderd::library
