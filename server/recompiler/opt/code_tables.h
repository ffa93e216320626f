#pragma once

#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// LLVM puts a constant array behind the code, and indexes it through a pointer from s_getpc. Where the index
// has a bound, a V# over the code serves as well, and spares the module the page table.
void bind_code_tables(ir::Function& function, const ShaderInfo& shader);

}  // namespace shaderd
