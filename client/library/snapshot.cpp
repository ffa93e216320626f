#include "library/snapshot.h"

#include <algorithm>
#include <array>

#include "common/limits.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {

bool Snapshot::add(std::span<const AddressRange> ranges) {
  constexpr size_t kMostPages = limits::kMemoryBytes / kPageBytes + 1;
  bool grew = false;
  stale_words_.clear();
  for (const AddressRange& range : ranges) {
    uint64_t begin = range.address & kAddressMask;
    const uint64_t end = begin + std::min(range.size, kAddressMask + 1 - begin);
    while (begin < end && taken_.size() < kMostPages) {
      const uint64_t next = std::min(end, (begin / kPageBytes + 1) * kPageBytes);
      grew |= add_in_page(begin, next);
      begin = next;
    }
  }
  return grew;
}

std::vector<AddressRange> Snapshot::stale() const {
  std::vector<AddressRange> ranges;
  for (const uint64_t word : stale_words_) {
    if (ranges.empty() || ranges.back().address + ranges.back().size != word) ranges.push_back({word});
    ranges.back().size += 4;
  }
  return ranges;
}

bool Snapshot::add_in_page(uint64_t begin, uint64_t end) {
  const uint64_t page = begin / kPageBytes * kPageBytes;
  const auto [place, is_new] = taken_.try_emplace(page);
  Words& taken = place->second;
  if (std::array<std::byte, kPageBytes> bytes; is_new && memory_.read(page, bytes) == ReadStatus::Ok) {
    v1::MemoryRegion& region = *request_.add_memory();
    region.set_address(page);
    region.set_data(bytes.data(), bytes.size());
    taken.set();
    return true;
  }
  bool grew = false;
  for (uint64_t word = (begin - page) / 4; page + word * 4 < end; ++word) {
    if (!taken[word] && add_word(page + word * 4)) taken[word] = grew = true;
  }
  return grew;
}

bool Snapshot::add_word(uint64_t address) {
  std::array<char, 4> word;
  const ReadStatus status = memory_.read(address, std::as_writable_bytes(std::span(word)));
  if (status == ReadStatus::Missing) {
    stale_words_.insert(address);
    return false;
  }
  if (status == ReadStatus::Ok) {
    auto& regions = *request_.mutable_memory();
    if (regions.empty() || regions.rbegin()->address() + regions.rbegin()->data().size() != address) {
      regions.Add()->set_address(address);
    }
    regions.rbegin()->mutable_data()->append(word.data(), word.size());
  } else {
    auto& holes = *request_.mutable_unmapped();
    if (holes.empty() || holes.rbegin()->address() + holes.rbegin()->size() != address) {
      holes.Add()->set_address(address);
    }
    holes.rbegin()->set_size(holes.rbegin()->size() + word.size());
  }
  return true;
}

}  // namespace shaderd::library
