#pragma once

#include "recompiler/lower/float/operation.h"

namespace shaderd::fp {

// For an operation that takes or gives a double.
ir::Value lower_double(const Operation& operation);

}  // namespace shaderd::fp
