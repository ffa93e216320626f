#include "library/clues.h"

#include <algorithm>

namespace shaderd::library {
namespace {

uint64_t pointer_at(std::span<const uint32_t> user_data, size_t index) {
  return (uint64_t{user_data[index + 1]} << 32 | user_data[index]) & kAddressMask;
}

}  // namespace

// Several pointers may lead near a range, and nothing here tells which of them the shader follows.
void Clues::learn(std::span<const AddressRange> asked, std::span<const uint32_t> user_data) {
  const auto add = [&](const Clue& clue) {
    std::erase(clues_, clue);
    if (clues_.size() == kMost) clues_.erase(clues_.begin());
    clues_.push_back(clue);
  };
  for (const AddressRange& range : asked) {
    add({std::nullopt, range});
    for (size_t index = 0; index + 1 < user_data.size(); ++index) {
      const uint64_t pointer = pointer_at(user_data, index);
      if (pointer != 0 && range.address - pointer < kReach)
        add({index, {range.address - pointer, range.size}});
    }
  }
}

void Clues::append_ranges(std::span<const uint32_t> user_data, std::vector<AddressRange>& out) const {
  for (const auto& [pointer, range] : clues_)
    out.push_back({(pointer ? pointer_at(user_data, *pointer) : 0) + range.address, range.size});
}

}  // namespace shaderd::library
