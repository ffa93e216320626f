#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/isa/suite.h"

namespace shaderd::test {

// The scalar, vector, LDS, GDS and buffer opcodes that may not be refused and that no suite checks.
std::vector<std::string> unchecked_opcodes(std::span<const Suite> suites);

// The generated part of docs/instructions.md.
std::string coverage_tables(std::span<const Suite> suites);

}  // namespace shaderd::test
