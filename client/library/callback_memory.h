#pragma once

#include <cstddef>
#include <span>

#include "common/guest_memory.h"
#include "shaderd/shaderd.h"

namespace shaderd::library {

// Guest memory outside any draw.
struct CallbackMemory {
  template <typename T>
  bool read(uint64_t address, std::span<T> out) const {
    return address <= kAddressMask && out.size_bytes() <= kAddressMask + 1 - address &&
           callback(context, address, out.data(), out.size_bytes());
  }

  shaderd_read_fn callback;
  void* context;
};

}  // namespace shaderd::library
