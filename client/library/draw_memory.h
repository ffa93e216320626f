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
  // The inputs and the draw must outlive it.
  DrawMemory(std::span<const uint32_t> code, std::span<const uint32_t> back_code, const DrawInputs& inputs,
             const shaderd_draw& draw)
      : code_(code), back_code_(back_code), inputs_(inputs), draw_(draw) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    address &= kAddressMask;
    const bool misses_code =
        address + out.size() <= inputs_.code_address || address >= inputs_.code_address + code_.size_bytes();
    const bool is_linked = !back_code_.empty() || !inputs_.back_user_data.empty();
    return misses_code && !is_linked ? ask_caller(address, out) : copy(0, address, out);
  }

  bool has_met_stale_memory() const { return has_met_stale_memory_; }

 private:
  struct Overlay {
    uint64_t address;
    std::span<const std::byte> bytes;
  };

  [[gnu::noinline]] ReadStatus copy(size_t first_overlay, uint64_t address, std::span<std::byte> out) {
    // Earlier ones count over later ones.
    const std::array<Overlay, 3> overlays{
        {{inputs_.code_address, std::as_bytes(code_)},
         {inputs_.back_address, std::as_bytes(back_code_)},
         {inputs_.user_data_address, std::as_bytes(inputs_.back_user_data)}}};
    for (size_t index = first_overlay; index < overlays.size(); ++index) {
      const Overlay& overlay = overlays[index];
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
    if (draw_.struct_size <= offsetof(shaderd_draw, try_read) || draw_.try_read == nullptr) {
      const bool is_mapped =
          draw_.read != nullptr && draw_.read(draw_.read_context, address, out.data(), out.size());
      return is_mapped ? ReadStatus::Ok : ReadStatus::Unmapped;
    }
    const shaderd_read_status status = draw_.try_read(draw_.read_context, address, out.data(), out.size());
    if (status == SHADERD_READ_OK) return ReadStatus::Ok;
    if (status != SHADERD_READ_NOT_CURRENT) return ReadStatus::Unmapped;
    has_met_stale_memory_ = true;
    return ReadStatus::Missing;
  }

  const std::span<const uint32_t> code_;
  const std::span<const uint32_t> back_code_;
  const DrawInputs& inputs_;
  const shaderd_draw& draw_;
  bool has_met_stale_memory_ = false;
};

}  // namespace shaderd::library
