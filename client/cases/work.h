#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace shaderd::v1 {
class Case;
}

// What a case says about its run, whoever runs it.
namespace shaderd::cases {

struct Region {
  uint64_t address;
  std::string_view bytes;
};

// All guest memory at the start, with the code. Where regions overlap, the later counts.
std::vector<Region> regions_of(const v1::Case& test);

// An axis that the dispatch leaves out has one group, or enough for the threads of a partial dispatch.
std::array<uint32_t, 3> groups_of(const v1::Case& test);

}  // namespace shaderd::cases
