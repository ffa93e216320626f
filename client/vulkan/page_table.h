#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vulkan/handle.h"

namespace shaderd::vulkan {

// The contents of a page table binding. docs/resources.md gives the layout.
class PageTable {
 public:
  // `zero` is the address of a dword that holds zero.
  explicit PageTable(VkDeviceAddress zero);

  // Maps every page that the range touches. `device_address` is where `address` lies, and the device's
  // memory must hold those pages whole.
  void map(uint64_t address, uint64_t size, VkDeviceAddress device_address);
  std::span<const uint32_t> words() const { return words_; }

 private:
  // The table that `entry` leads to, which is added if need be.
  size_t follow(size_t entry, size_t table_words);

  std::vector<uint32_t> words_;
};

// The guest addresses that a fault buffer holds.
std::vector<uint64_t> faults_in(std::span<const uint32_t> fault_buffer);

}  // namespace shaderd::vulkan
