#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cases/work.h"
#include "vulkan/device.h"

namespace shaderd::vulkan {

// A fixed set of guest memory in one device buffer, so that descriptors which alias in the guest alias on
// the device too. Regions that touch or overlap become one mapping, and later ones win.
class GuestMirror {
 public:
  // Contiguous guest memory. The buffer holds the whole of every page that it touches.
  struct Mapping {
    uint64_t address;
    uint64_t end;
    VkDeviceSize offset;  // of `address`, in the buffer
  };

  GuestMirror(const Device& device, std::span<const cases::Region> regions);

  const HostBuffer& buffer() const { return buffer_; }
  std::span<const Mapping> mappings() const { return mappings_; }
  // Null if the address is unmapped.
  const Mapping* find(uint64_t address) const;
  // Throws unless all of the range is mapped.
  VkDeviceSize offset_of(uint64_t address, uint64_t size) const;
  std::span<std::byte> bytes(uint64_t address, uint64_t size) const {
    return buffer_.bytes().subspan(offset_of(address, size), size);
  }

 private:
  std::vector<Mapping> mappings_;
  HostBuffer buffer_;
};

}  // namespace shaderd::vulkan
