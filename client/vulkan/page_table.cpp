#include "vulkan/page_table.h"

#include "common/page_table.h"

namespace shaderd::vulkan {

using namespace page_table;

PageTable::PageTable(VkDeviceAddress zero) : words_(kZeroAddress) {
  words_.insert(words_.end(), {static_cast<uint32_t>(zero), static_cast<uint32_t>(zero >> 32)});
}

size_t PageTable::follow(size_t entry, size_t table_words) {
  if (words_[entry] == 0) {
    words_[entry] = static_cast<uint32_t>(words_.size());
    words_.resize(words_.size() + table_words);
  }
  return words_[entry];
}

void PageTable::map(uint64_t address, uint64_t size, VkDeviceAddress device_address) {
  for (uint64_t page = address - address % kPageBytes; page < address + size; page += kPageBytes) {
    const auto index = [&](uint32_t level) { return (page >> kBits * level) % kEntries; };
    const size_t middle = follow(index(3), kEntries);
    const size_t entry = follow(middle + index(2), 2 * kEntries) + 2 * index(1);
    const VkDeviceAddress target = device_address + page - address;
    words_[entry] = static_cast<uint32_t>(target);
    words_[entry + 1] = static_cast<uint32_t>(target >> 32);
  }
}

std::vector<uint64_t> faults_in(std::span<const uint32_t> fault_buffer) {
  std::vector<uint64_t> addresses;
  for (size_t at = kFirstFault; at + 1 < fault_buffer.size() && addresses.size() < fault_buffer[kFaultCount];
       at += 2) {
    addresses.push_back(uint64_t{fault_buffer[at + 1]} << 32 | fault_buffer[at]);
  }
  return addresses;
}

}  // namespace shaderd::vulkan
