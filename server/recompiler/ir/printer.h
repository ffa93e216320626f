#pragma once

#include <string>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

std::string print(const Function& function, Value value);
std::string print(const Function& function);

}  // namespace shaderd::ir
