#pragma once

#include <list>

#include "binder/device.h"

namespace shaderd::binder {

// Hands out ranges of a few large buffers, which all come back at once.
class Arena {
 public:
  struct Range {
    VkDescriptorBufferInfo descriptor;
    std::byte* bytes;
  };

  Arena(const Device& device, Reader reader) : device_(device), reader_(reader) {}

  // It is aligned for any kind of descriptor, and its first `zeros` bytes are zero.
  Range take(VkDeviceSize size, size_t zeros = 0);
  void reset();
  // After a reset, frees the buffers that have not been used since the last call.
  void trim();

 private:
  struct Block {
    Block(const Device& device, VkDeviceSize size, Reader reader) : buffer(device, size, reader) {}

    Buffer buffer;
    bool used = false;
  };

  const Device& device_;
  const Reader reader_;
  std::list<Block> blocks_;  // those before `current_` are full
  std::list<Block>::iterator current_ = blocks_.end();
  VkDeviceSize offset_ = 0;
};

}  // namespace shaderd::binder
