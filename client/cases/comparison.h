#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shaderd::v1 {
class Case;
}

namespace shaderd::cases {

// The two are as long as each other. case.proto defines the tolerance.
bool meets(std::string_view expected, std::string_view actual, double tolerance);

struct MemoryContents {
  uint64_t address = 0;
  std::string bytes;
};

struct Comparison {
  // What each of the case's expected ranges holds after the run.
  std::vector<MemoryContents> actual;
  // Empty if every expectation is met.
  std::string mismatch;
};

// `read` gives the whole of a range of memory after the run. `faults` are unmapped addresses that it reached.
Comparison check_expectations(const v1::Case& test,
                              const std::function<std::string_view(uint64_t address, uint64_t size)>& read,
                              std::span<const uint64_t> faults);

}  // namespace shaderd::cases
