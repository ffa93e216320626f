#pragma once

#include <string>
#include <string_view>

#include "common/error.h"

namespace shaderd {

// A loop-free program over user data and guest memory that yields one draw's resources.
struct Plan {};

std::string serialise(const Plan& plan);

// Reads and verifies a plan from another process. Evaluating the result cannot crash or loop.
Result<Plan> parse_plan(std::string_view bytes);

}  // namespace shaderd
