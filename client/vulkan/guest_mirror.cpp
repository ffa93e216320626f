#include "vulkan/guest_mirror.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "common/guest_memory.h"
#include "common/page_table.h"

namespace shaderd::vulkan {
namespace {

using cases::Region;
using Mapping = GuestMirror::Mapping;
constexpr uint64_t kPageSize = page_table::kPageBytes;

uint64_t last_page(const Mapping& mapping) { return (mapping.end - 1) / kPageSize; }

VkDeviceSize size_of(const std::vector<Mapping>& mappings) {
  if (mappings.empty()) return 0;
  const Mapping& last = mappings.back();
  return last.offset + (last_page(last) + 1) * kPageSize - last.address;
}

std::vector<Mapping> lay_out(std::span<const Region> regions) {
  std::vector<Mapping> sorted;
  for (const Region& region : regions) {
    const uint64_t address = region.address & kAddressMask;
    if (!region.bytes.empty()) sorted.push_back({address, address + region.bytes.size()});
  }
  std::sort(sorted.begin(), sorted.end(),
            [](const Mapping& a, const Mapping& b) { return a.address < b.address; });

  std::vector<Mapping> joined;
  for (Mapping next : sorted) {
    if (!joined.empty() && next.address <= joined.back().end) {
      joined.back().end = std::max(joined.back().end, next.end);
      continue;
    }
    const bool shares_page = !joined.empty() && next.address / kPageSize == last_page(joined.back());
    next.offset = size_of(joined) - (shares_page ? kPageSize : 0) + next.address % kPageSize;
    joined.push_back(next);
  }
  return joined;
}

}  // namespace

GuestMirror::GuestMirror(const Device& device, std::span<const Region> regions)
    : mappings_(lay_out(regions)), buffer_(device, std::max(size_of(mappings_), kPageSize)) {
  for (const Region& region : regions) {
    if (region.bytes.empty()) continue;
    std::memcpy(bytes(region.address, region.bytes.size()).data(), region.bytes.data(), region.bytes.size());
  }
}

const Mapping* GuestMirror::find(uint64_t address) const {
  const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                          [&](const Mapping& mapping) { return mapping.end <= address; });
  return found != mappings_.end() && found->address <= address ? &*found : nullptr;
}

VkDeviceSize GuestMirror::offset_of(uint64_t address, uint64_t size) const {
  address &= kAddressMask;
  const Mapping* mapping = find(address);
  if (!mapping || size > mapping->end - address) {
    fail(fmt::format("the {} bytes at {:#x} are not all in the case's memory", size, address));
  }
  return mapping->offset + (address - mapping->address);
}

}  // namespace shaderd::vulkan
