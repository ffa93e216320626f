#include "common/wire/snapshot_memory.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <queue>

#include "shaderd/v1/request.pb.h"

namespace shaderd::wire {

SnapshotMemory::SnapshotMemory(const v1::RecompileRequest& request)
    : complete_(request.memory_is_complete()) {
  std::vector<Extent> layers;
  layers.reserve(request.unmapped_size() + request.memory_size() + 3);
  const auto add = [&](uint64_t address, uint64_t size, const char* data) {
    address &= kAddressMask;
    if (size != 0) layers.push_back({address, address + size, data});
  };
  for (const v1::AddressRange& range : request.unmapped()) add(range.address(), range.size(), nullptr);
  for (const v1::MemoryRegion& region : request.memory()) {
    add(region.address(), region.data().size(), region.data().data());
  }
  const auto add_words = [&](uint64_t address, const auto& words) {
    add(address, uint64_t{4} * words.size(), reinterpret_cast<const char*>(words.data()));
  };
  add_words(request.user_data_address(), request.back().user_data());
  add_words(request.back().address(), request.back().code());
  add_words(request.shader().address(), request.shader().code());
  extents_ = flatten(layers);
}

// Sweeps the address space, at each point taking the last layer that covers it.
std::vector<SnapshotMemory::Extent> SnapshotMemory::flatten(const std::vector<Extent>& layers) {
  std::vector<size_t> by_address(layers.size());
  std::iota(by_address.begin(), by_address.end(), 0);
  std::sort(by_address.begin(), by_address.end(),
            [&](size_t a, size_t b) { return layers[a].begin < layers[b].begin; });

  std::vector<Extent> flat;
  std::priority_queue<size_t> open;
  uint64_t at = 0;
  for (auto next = by_address.begin(); next != by_address.end() || !open.empty();) {
    if (open.empty()) at = layers[*next].begin;
    while (next != by_address.end() && layers[*next].begin == at) open.push(*next++);
    const Extent& top = layers[open.top()];
    const uint64_t end = next == by_address.end() ? top.end : std::min(top.end, layers[*next].begin);
    flat.push_back({at, end, top.data != nullptr ? top.data + (at - top.begin) : nullptr});
    at = end;
    while (!open.empty() && layers[open.top()].end <= at) open.pop();
  }
  return flat;
}

ReadStatus SnapshotMemory::read(uint64_t address, std::span<std::byte> out) {
  if (out.empty()) return ReadStatus::Ok;
  const uint64_t begin = address & kAddressMask;
  const uint64_t end = begin + out.size();
  if (end > kAddressMask + 1) return ReadStatus::Unmapped;

  uint64_t found = 0;
  auto extent = std::partition_point(extents_.begin(), extents_.end(),
                                     [&](const Extent& candidate) { return candidate.end <= begin; });
  for (; extent != extents_.end() && extent->begin < end; ++extent) {
    if (extent->data == nullptr) return ReadStatus::Unmapped;
    const uint64_t from = std::max(begin, extent->begin);
    const uint64_t size = std::min(end, extent->end) - from;
    std::memcpy(out.data() + (from - begin), extent->data + (from - extent->begin), size);
    found += size;
  }
  if (found == out.size()) return ReadStatus::Ok;
  return complete_ ? ReadStatus::Unmapped : ReadStatus::Missing;
}

}  // namespace shaderd::wire
