#include "binder/page_table.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/guest_memory.h"
#include "common/page_table.h"

namespace shaderd::binder {

using page_table::kEntries;
using page_table::kPageBytes;

PageTable::PageTable(const Device& device) : device_(device), words_(page_table::kZeroAddress + 2) {}

void PageTable::set(size_t word, uint32_t value) {
  words_[word] = value;
  if (buffer_) std::memcpy(&buffer_->bytes()[sizeof value * word], &value, sizeof value);
}

// In one store, since work in flight may be reading it.
void PageTable::set_address(size_t word, VkDeviceAddress address) {
  std::memcpy(&words_[word], &address, sizeof address);
  if (buffer_) std::memcpy(&buffer_->bytes()[sizeof(uint32_t) * word], &address, sizeof address);
}

size_t PageTable::follow(size_t entry, size_t table_words) {
  if (words_[entry] != 0) return words_[entry];
  const size_t table = words_.size();
  const size_t bytes = sizeof(uint32_t) * (table + table_words);
  if (bytes > device_.limits.maxStorageBufferRange)
    fail(ErrorCode::LimitExceeded, "the page table needs {} bytes, more than a buffer holds", bytes);
  words_.resize(table + table_words);
  if (buffer_ && bytes > buffer_->bytes().size()) buffer_.reset();
  set(entry, static_cast<uint32_t>(table));
  return table;
}

void PageTable::map(uint64_t address, uint64_t size, VkDeviceAddress device_address) {
  if (address > kAddressMask || size > kAddressMask - address + 1)
    fail(ErrorCode::InvalidRequest, "the {} bytes at {:#x} go past 48 bits", size, address);
  if (device_address != 0 && (device_address - address) % 8 != 0) {
    fail(ErrorCode::InvalidRequest, "the addresses {:#x} and {:#x} differ modulo 8", address, device_address);
  }
  if (size == 0) return;
  const std::lock_guard lock(mutex_);
  for (uint64_t page = address - address % kPageBytes; page < address + size; page += kPageBytes) {
    const auto index = [&](uint32_t level) { return (page >> page_table::kBits * level) % kEntries; };
    if (device_address == 0) {
      // Unmapping adds no table, and passes over all that a missing one would cover.
      const uint32_t middle = words_[index(3)];
      if (middle == 0 || words_[middle + index(2)] == 0) {
        page |= (uint64_t{1} << page_table::kBits * (middle == 0 ? 3 : 2)) - kPageBytes;
        continue;
      }
    }
    const size_t last = follow(follow(index(3), kEntries) + index(2), 2 * kEntries);
    set_address(last + 2 * index(1), device_address == 0 ? 0 : device_address + page - address);
  }
}

std::shared_ptr<const Buffer> PageTable::buffer() {
  const std::lock_guard lock(mutex_);
  if (buffer_) return buffer_;
  if (!zero_) {
    std::ranges::fill(zero_.emplace(device_, kPageBytes, Reader::Device).bytes(), std::byte{});
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = zero_->whole().buffer};
    set_address(page_table::kZeroAddress, device_.vkGetBufferDeviceAddress(device_.handle, &info));
  }
  const std::span words = std::as_bytes(std::span(words_));
  const size_t room =
      std::min<size_t>(std::bit_ceil(words.size()), device_.limits.maxStorageBufferRange & ~3U);
  buffer_ = std::make_shared<const Buffer>(device_, room, Reader::Device);
  std::fill(std::ranges::copy(words, buffer_->bytes().begin()).out, buffer_->bytes().end(), std::byte{});
  return buffer_;
}

}  // namespace shaderd::binder
