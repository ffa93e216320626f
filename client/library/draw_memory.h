#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "common/guest_memory.h"
#include "shaderd/shaderd.h"

namespace shaderd::library {

// Guest memory as one draw sees it: the registered code at its address, as in a request, and the caller's
// callback everywhere else.
class DrawMemory final : public GuestMemory {
 public:
  DrawMemory(std::span<const uint32_t> code, const shaderd_draw& draw)
      : code_(std::as_bytes(code)),
        code_address_(draw.code_address & kAddressMask),
        read_(draw.read),
        context_(draw.read_context) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    return copy(address & kAddressMask, out) ? ReadStatus::Ok : ReadStatus::Unmapped;
  }

 private:
  bool copy(uint64_t address, std::span<std::byte> out) const {
    const uint64_t begin = std::max(address, code_address_);
    const uint64_t end = std::min(address + out.size(), code_address_ + code_.size());
    if (begin >= end) return ask_caller(address, out);
    std::memcpy(&out[begin - address], &code_[begin - code_address_], end - begin);
    return ask_caller(address, out.first(begin - address)) && ask_caller(end, out.subspan(end - address));
  }

  bool ask_caller(uint64_t address, std::span<std::byte> out) const {
    if (out.empty()) return true;
    return read_ != nullptr && address + out.size() <= kAddressMask + 1 &&
           read_(context_, address, out.data(), out.size());
  }

  std::span<const std::byte> code_;
  uint64_t code_address_;
  shaderd_read_fn read_;
  void* context_;
};

}  // namespace shaderd::library
