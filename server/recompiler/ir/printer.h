#pragma once

#include <string>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// The text form, which docs/ir.md describes.
std::string print(const Function& function, Value value);
std::string print(const Function& function);

}  // namespace shaderd::ir
