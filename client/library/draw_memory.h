#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "common/draw_inputs.h"
#include "common/guest_memory.h"
#include "shaderd/shaderd.h"

namespace shaderd::library {

inline DrawInputs inputs_of(const shaderd_draw& draw, uint32_t user_data_count) {
  return {.user_data = {draw.user_data, user_data_count},
          .code_address = draw.code_address & kAddressMask,
          .dispatch_threads = {draw.dispatch_threads[0], draw.dispatch_threads[1], draw.dispatch_threads[2]},
          .range = std::bit_cast<DrawRange>(draw.range),
          .back_address = draw.back_code_address & kAddressMask,
          .back_user_data = {draw.back_user_data, draw.back_user_data_count},
          .user_data_address = draw.user_data_address & kAddressMask};
}

// Guest memory as one draw sees it: the registered code at its address and the back half's user data at its
// own, as in a request, and the caller's callback everywhere else.
class DrawMemory final : public GuestMemory {
 public:
  DrawMemory(std::span<const uint32_t> code, std::span<const uint32_t> back_code, const DrawInputs& inputs,
             const shaderd_draw& draw)
      : overlays_{{{inputs.code_address, std::as_bytes(code)},
                   {inputs.back_address, std::as_bytes(back_code)},
                   {inputs.user_data_address, std::as_bytes(inputs.back_user_data)}}},
        overlay_count_(back_code.empty() && inputs.back_user_data.empty() ? 1 : overlays_.size()),
        read_(draw.read),
        context_(draw.read_context) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    return copy(0, address & kAddressMask, out) ? ReadStatus::Ok : ReadStatus::Unmapped;
  }

 private:
  struct Overlay {
    uint64_t address;
    std::span<const std::byte> bytes;
  };

  bool copy(size_t first_overlay, uint64_t address, std::span<std::byte> out) const {
    for (size_t index = first_overlay; index < overlay_count_; ++index) {
      const Overlay& overlay = overlays_[index];
      const uint64_t begin = std::max(address, overlay.address);
      const uint64_t end = std::min(address + out.size(), overlay.address + overlay.bytes.size());
      if (begin >= end) continue;
      std::memcpy(&out[begin - address], &overlay.bytes[begin - overlay.address], end - begin);
      return copy(index + 1, address, out.first(begin - address)) &&
             copy(index + 1, end, out.subspan(end - address));
    }
    return ask_caller(address, out);
  }

  bool ask_caller(uint64_t address, std::span<std::byte> out) const {
    if (out.empty()) return true;
    return read_ != nullptr && address + out.size() <= kAddressMask + 1 &&
           read_(context_, address, out.data(), out.size());
  }

  std::array<Overlay, 3> overlays_;  // earlier ones count over later ones
  size_t overlay_count_;
  shaderd_read_fn read_;
  void* context_;
};

}  // namespace shaderd::library
