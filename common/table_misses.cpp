#include "common/table_misses.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace shaderd::table_miss {
namespace {

constexpr uint32_t kMostDisplacements = 1 << 12;

uint32_t hash_of(const Miss& miss, uint32_t width, uint32_t seed) {
  uint32_t hash = mix(seed, miss.source + 1);
  for (uint32_t word = 0; word < width; ++word) hash = mix(hash, miss.keys[word]);
  return hash;
}

struct Hashed {
  uint32_t hash;
  uint32_t entry;
};

// Finds a displacement that leads each of a bucket's keys to a free cell.
bool place_bucket(std::span<const Hashed> bucket, uint32_t vacant, std::vector<uint32_t>& index) {
  const uint32_t mask = index[kMask];
  uint32_t& displacement = index[kCells + 2 * (bucket[0].hash & mask)];
  const auto entry_for = [&](Hashed key) -> uint32_t& {
    return index[kCells + 2 * (mix(key.hash, displacement) & mask) + 1];
  };
  for (; displacement < kMostDisplacements; ++displacement) {
    size_t placed = 0;
    for (; placed < bucket.size() && entry_for(bucket[placed]) == vacant; ++placed)
      entry_for(bucket[placed]) = bucket[placed].entry;
    if (placed == bucket.size()) return true;
    for (const Hashed key : bucket.first(placed)) entry_for(key) = vacant;
  }
  return false;
}

}  // namespace

void find_misses(const PlanResource& table, std::span<const uint64_t> faults, std::vector<Miss>& misses) {
  misses.clear();
  const uint32_t width = table.miss_width;
  for (size_t at = 0; width != 0 && at + width <= faults.size(); ++at) {
    const auto tag = static_cast<uint32_t>(faults[at] >> 32);
    Miss miss{tag - (kFlag | table.first_miss_tag), {}};
    uint32_t word = 0;
    for (; word < width && faults[at + word] >> 32 == (tag | word << kWordBit); ++word)
      miss.keys[word] = static_cast<uint32_t>(faults[at + word]);
    if (word == width && miss.source < table.source_count) misses.push_back(miss);
  }
  std::ranges::sort(misses);
  misses.erase(std::unique(misses.begin(), misses.end()), misses.end());
}

std::vector<uint64_t> merge(std::span<const uint64_t> known, std::span<const uint64_t> fresh) {
  const auto starts_report = [](uint64_t fault) { return fault >> (32 + kWordBit) == kFlag >> kWordBit; };
  std::set<std::vector<uint64_t>> reports;
  for (const std::span<const uint64_t> faults : {known, fresh}) {
    for (auto first = faults.begin(); first != faults.end();) {
      const auto end = std::find_if(first + 1, faults.end(), starts_report);
      reports.emplace(std::exchange(first, end), end);
    }
  }
  std::vector<uint64_t> merged;
  for (const std::vector<uint64_t>& report : reports)
    merged.insert(merged.end(), report.begin(), report.end());
  return merged;
}

std::vector<uint32_t> make_index(std::span<const Miss> misses, uint32_t width,
                                 std::span<const uint32_t> records) {
  const uint32_t cells = std::bit_ceil(2 * static_cast<uint32_t>(misses.size()));
  const uint32_t vacant = kCells + 2 * cells;
  const uint32_t size = table_record::aligned(vacant + (misses.size() + 1) * (width + 2));
  std::vector<uint32_t> index(vacant + width + 2);
  index[kMask] = cells - 1;
  std::vector<Hashed> keys;
  for (size_t n = 0; n < misses.size(); ++n) {
    keys.push_back({0, static_cast<uint32_t>(index.size())});
    index.push_back(misses[n].source + 1);
    index.insert(index.end(), misses[n].keys.begin(), misses[n].keys.begin() + width);
    index.push_back(size + records[n]);
  }
  index.resize(size);

  // Only keys with equal hashes call for another seed.
  for (;; index[kSeed] += kMultiplier) {
    for (uint32_t cell = 0; cell < cells; ++cell)
      index[kCells + 2 * cell] = 0, index[kCells + 2 * cell + 1] = vacant;
    std::vector<Hashed> sorted = keys;
    for (size_t n = 0; n < misses.size(); ++n) sorted[n].hash = hash_of(misses[n], width, index[kSeed]);
    const auto bucket_of = [&](Hashed key) { return key.hash % cells; };
    std::ranges::sort(sorted, {}, bucket_of);
    std::span<const Hashed> rest = sorted;
    while (!rest.empty()) {
      const size_t count = std::ranges::upper_bound(rest, bucket_of(rest[0]), {}, bucket_of) - rest.begin();
      if (!place_bucket(rest.first(count), vacant, index)) break;
      rest = rest.subspan(count);
    }
    if (rest.empty()) return index;
  }
}

}  // namespace shaderd::table_miss
