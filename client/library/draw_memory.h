#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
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
          .user_data_address = draw.user_data_address & kAddressMask,
          .table_misses = {draw.table_misses, draw.table_misses != nullptr ? draw.table_miss_count : 0},
          .indirect = std::bit_cast<IndirectDraws>(draw.indirect)};
}

// Guest memory as one draw sees it: the registered code at its address and the back half's user data at its
// own, as in a request, and the caller's callback everywhere else. What is not current is Missing.
class DrawMemory final : public GuestMemory {
 public:
  DrawMemory(std::span<const uint32_t> code, std::span<const uint32_t> back_code, const DrawInputs& inputs,
             const shaderd_draw& draw)
      : overlays_{{{inputs.code_address, std::as_bytes(code)},
                   {inputs.back_address, std::as_bytes(back_code)},
                   {inputs.user_data_address, std::as_bytes(inputs.back_user_data)}}},
        overlay_count_(back_code.empty() && inputs.back_user_data.empty() ? 1 : overlays_.size()),
        read_(draw.read),
        try_read_(draw.struct_size > offsetof(shaderd_draw, try_read) ? draw.try_read : nullptr),
        context_(draw.read_context) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    address &= kAddressMask;
    const Overlay& code = overlays_[0];
    const bool misses_code =
        address + out.size() <= code.address || address >= code.address + code.bytes.size();
    return overlay_count_ == 1 && misses_code ? ask_caller(address, out) : copy(0, address, out);
  }

  bool has_met_stale_memory() const { return has_met_stale_memory_; }

 private:
  struct Overlay {
    uint64_t address;
    std::span<const std::byte> bytes;
  };

  [[gnu::noinline]] ReadStatus copy(size_t first_overlay, uint64_t address, std::span<std::byte> out) {
    for (size_t index = first_overlay; index < overlay_count_; ++index) {
      const Overlay& overlay = overlays_[index];
      const uint64_t begin = std::max(address, overlay.address);
      const uint64_t end = std::min(address + out.size(), overlay.address + overlay.bytes.size());
      if (begin >= end) continue;
      std::memcpy(&out[begin - address], &overlay.bytes[begin - overlay.address], end - begin);
      const ReadStatus before = copy(index + 1, address, out.first(begin - address));
      return before != ReadStatus::Ok ? before : copy(index + 1, end, out.subspan(end - address));
    }
    return ask_caller(address, out);
  }

  ReadStatus ask_caller(uint64_t address, std::span<std::byte> out) {
    if (out.empty()) return ReadStatus::Ok;
    if (address + out.size() > kAddressMask + 1) return ReadStatus::Unmapped;
    if (try_read_ == nullptr)
      return read_ != nullptr && read_(context_, address, out.data(), out.size()) ? ReadStatus::Ok
                                                                                  : ReadStatus::Unmapped;
    const shaderd_read_status status = try_read_(context_, address, out.data(), out.size());
    if (status == SHADERD_READ_OK) return ReadStatus::Ok;
    if (status != SHADERD_READ_NOT_CURRENT) return ReadStatus::Unmapped;
    has_met_stale_memory_ = true;
    return ReadStatus::Missing;
  }

  std::array<Overlay, 3> overlays_;  // earlier ones count over later ones
  size_t overlay_count_;
  shaderd_read_fn read_;
  shaderd_try_read_fn try_read_;
  void* context_;
  bool has_met_stale_memory_ = false;
};

}  // namespace shaderd::library
