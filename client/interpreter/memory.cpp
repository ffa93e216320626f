#include "interpreter/memory.h"

#include <cstring>

#include "common/guest_memory.h"

namespace shaderd::interpreter {

Cell Cell::within(std::span<uint8_t> memory, uint64_t offset, unsigned size) {
  return offset + size <= memory.size() ? Cell{memory.subspan(offset, size)} : Cell{};
}

Int Cell::load() const {
  Int value = 0;
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<uint8_t*>(&value));
  return value;
}

void Cell::store(Int value) const {
  std::copy_n(reinterpret_cast<const uint8_t*>(&value), bytes.size(), bytes.begin());
}

void Memory::map(uint64_t address, std::string_view bytes) {
  if (bytes.empty()) return;
  address &= kAddressMask;
  const auto end_of = [](const Region& region) { return region.address + region.bytes.size(); };
  auto first = std::partition_point(regions_.begin(), regions_.end(),
                                    [&](const Region& region) { return end_of(region) < address; });
  if (first == regions_.end() || first->address > address) first = regions_.insert(first, {address});
  const auto last = std::partition_point(
      first, regions_.end(), [&](const Region& region) { return region.address <= address + bytes.size(); });

  first->bytes.resize(std::max(address + bytes.size(), end_of(last[-1])) - first->address);
  for (auto joined = first + 1; joined != last; ++joined)
    std::memcpy(&first->bytes[joined->address - first->address], joined->bytes.data(), joined->bytes.size());
  std::memcpy(&first->bytes[address - first->address], bytes.data(), bytes.size());
  regions_.erase(first + 1, last);
}

std::span<uint8_t> Memory::bytes(uint64_t address, uint64_t size) {
  address &= kAddressMask;
  const auto after = std::partition_point(regions_.begin(), regions_.end(),
                                          [&](const Region& region) { return region.address <= address; });
  if (after == regions_.begin()) return {};
  const std::span all(after[-1].bytes);
  const uint64_t offset = address - after[-1].address;
  return offset < all.size() ? all.subspan(offset, std::min(size, all.size() - offset))
                             : std::span<uint8_t>();
}

std::string_view Memory::view(uint64_t address, uint64_t size) const {
  const std::span<const uint8_t> found = const_cast<Memory&>(*this).bytes(address, size);
  return {reinterpret_cast<const char*>(found.data()), found.size()};
}

Cell Memory::cell(uint64_t address, unsigned size) { return {bytes(address, size), address & kAddressMask}; }

}  // namespace shaderd::interpreter
