// Addresses that go through the page table.

#include "recompiler/lower/memory/addressing.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::HostAccess;
using ir::HostSpace;
using ir::Value;

// Accesses this close to one pointer share its translation. A wider window would more often cross into a page
// that lies elsewhere on the device.
constexpr uint32_t kWindowBytes = 512;

struct Window {
  Pointer start;
  uint32_t offset = 0;
  Value wrapping_part = ir::kZero;
};

// What a pointer was before it advanced by `bytes`, which are the other term of its low word.
std::optional<Pointer> before_advance(Builder& b, Pointer pointer, Value low, Value bytes) {
  const ir::Inst high = b[pointer.high];
  for (const Value term : {bytes, low}) {
    const Value carry = b.select(b.uless(pointer.low, term), 1, 0);
    if (high.op == ir::Op::Add && (high.args[0] == carry || high.args[1] == carry))
      return Pointer{low, high.args[high.args[0] == carry ? 1 : 0]};
  }
  return std::nullopt;
}

// Undoes the addition of a constant, as far as that stays within a window. Games also add it to a 32-bit
// offset first, and then that sum may wrap.
Window window_of(Builder& b, Pointer pointer, bool is_dword_load) {
  const ir::Inst sum = b[pointer.low];
  for (size_t side = 0; sum.op == ir::Op::Add && side < 2; ++side) {
    const auto [variable, offset] = ir::split_offset(b.function(), sum.args[1 - side]);
    if (offset % 4 != 0 || offset % kWindowBytes == 0 || (variable != ir::kZero && !is_dword_load)) continue;
    if (const auto base = before_advance(b, pointer, sum.args[side], sum.args[1 - side])) {
      const Value start = b.add(variable, offset - offset % kWindowBytes);
      return {advanced(b, *base, start), offset % kWindowBytes, variable != ir::kZero ? start : ir::kZero};
    }
  }
  return {pointer};
}

}  // namespace

void Addressing::use_page_table() {
  lowering_.require(Feature::BufferDeviceAddress, "bufferDeviceAddress", "addresses known only on the GPU");
  // Its flags tell what the shader does to the memory behind it.
  note_use(find_or_add_binding(lowering_, BindingKind::PageTable));
  use_fault_buffer(lowering_);
}

void Addressing::device_dword(Value low, Value high, Value offset, uint32_t dword, Value applies) {
  if (location_.direction() == ir::Direction::Atomic && dword != 0) return;
  use_page_table();
  const Value device = b_.call(kReachDword, b_.logical_and(location_.lanes(), applies), low, high, offset);
  const Value device_low = b_.extract({0}, device);
  const Value device_high = b_.extract({1}, device);
  const Value inside = b_.not_equal(b_.extract({2}, device), 0);
  location_.add({HostAccess{.space = HostSpace::Device, .coherent = access_.coherent}, inside, device_high,
                 device_low, dword});
}

// An access within the room that its window has needs no translation of its own.
void Addressing::pointer(Pointer address, uint32_t dwords, Value applies, uint32_t skipped) {
  location_.byte = address.low;
  if (location_.direction() == ir::Direction::Atomic || access_.bytes < 4)
    return device_dword(address.low, address.high, ir::kZero, 0, applies);
  use_page_table();
  const bool is_load = location_.direction() == ir::Direction::Load;
  const auto [window, offset, wrapping_part] = window_of(b_, address, is_load && dwords == 1 && skipped == 0);
  const Value device = b_.call(kWalkPageTable, window.low, window.high);
  const Value lanes = b_.logical_and(location_.lanes(), applies);
  const auto access = [&, bytes = static_cast<uint16_t>(offset + skipped)](HostSpace space) {
    return HostAccess{
        .space = space, .coherent = access_.coherent, .unit = ir::Unit::Vector, .binding = bytes};
  };
  if (is_load) {
    const Value guest = b_.vector({.type = ir::Type::Vector2}, window.low, window.high);
    return location_.add({.access = access(HostSpace::Guest),
                          .inside = lanes,
                          .element = guest,
                          .index = device,
                          .count = dwords,
                          .wrapping_part = wrapping_part});
  }

  const uint32_t end = offset + 4 * dwords;
  const Value fits = b_.uless_equal(end, b_.extract({room_for(end)}, device));
  const Value near = b_.logical_and(lanes, fits);
  const Value far = b_.logical_and(lanes, b_.logical_not(fits));
  location_.add(
      {access(HostSpace::Device), near, b_.extract({1}, device), b_.extract({0}, device), 0, dwords});
  if (end == 4) return report_unmapped(b_, far, address.low, address.high);
  location_.add({access(HostSpace::Guest), far, window.high, window.low, 0, dwords});
}

void Addressing::scalar_pointer(Pointer base, Value offset, uint32_t displacement) {
  const auto [variable, constant] = ir::split_offset(b_.function(), offset);
  const bool splits = !may_wrap(variable, constant);
  base = advanced(b_, {b_.bit_and(base.low, ~3U), base.high}, splits ? variable : offset);
  const uint32_t skipped = displacement % kWindowBytes;
  pointer(advanced(b_, advanced(b_, base, displacement - skipped), splits ? constant : 0), 1, ir::kTrue,
          skipped);
}

void Addressing::flat(Value low, Value high, uint32_t dwords) {
  const Value in_lds = b_.equal(high, ir::kSharedAperture);
  const Value in_scratch = b_.equal(high, ir::kPrivateAperture);
  const Value elsewhere = b_.logical_not(b_.logical_or(in_lds, in_scratch));
  location_.byte = low;
  if (in_lds != ir::kFalse && lowering_.shader.compute.lds_bytes != 0) lds(low, dwords, in_lds);
  if (in_scratch != ir::kFalse && lowering_.shader.scratch_bytes != 0) scratch(low, dwords, in_scratch);
  if (elsewhere != ir::kFalse) pointer({low, high}, dwords, elsewhere);
}

}  // namespace shaderd
