#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "binder/device.h"

namespace shaderd::binder {

// What a page table binding holds; docs/resources.md gives the layout. Thread-safe.
class PageTable {
 public:
  explicit PageTable(const Device& device);

  void map(uint64_t address, uint64_t size, VkDeviceAddress device_address);
  // The device's copy, which follows each change until the table outgrows it.
  std::shared_ptr<const Buffer> buffer();

 private:
  // The table that `entry` leads to, which is added if need be.
  size_t follow(size_t entry, size_t table_words);
  void set(size_t word, uint32_t value);
  void set_address(size_t word, VkDeviceAddress address);

  const Device& device_;
  std::mutex mutex_;
  std::vector<uint32_t> words_;
  std::optional<Buffer> zero_;
  std::shared_ptr<const Buffer> buffer_;  // null until it is asked for
};

}  // namespace shaderd::binder
