// Addresses through a V#.

#include <numeric>

#include "common/buffer_descriptor.h"
#include "recompiler/lower/memory/addressing.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::HostAccess;
using ir::Value;
using V = BufferDescriptor;

Value field_of(Builder& b, const BufferView& view, DescriptorField field) {
  return b.ufield(field.word == 1 ? view.word1 : view.word3, field.offset, field.width);
}

}  // namespace

uint32_t Addressing::binding_alignment(const BufferView& view) const {
  const uint32_t uniform = lowering_.variant.bindings[*view.binding].uniform_alignment;
  return uniform != 0 ? uniform : lowering_.variant.buffer_alignment;
}

// How far into its binding the V# starts.
Value Addressing::remainder_of(const BufferView& view) {
  const uint32_t known = (view.facts & kShapeIsAligned) != 0 ? kVectorBytes : 1;
  return b_.bit_and(view.address, (binding_alignment(view) - 1) & ~(known - 1));
}

// A table's poisoned record is bound to nothing, and a poisoned descriptor may be bound to zeros, which must
// stay so. The test also hides from drivers that a load has the address of a store. They would hand it the
// stored word, even where that was out of range.
Value Addressing::is_bound(const BufferView& view) {
  const auto is_tested = [&] {
    const bool is_load = location_.direction() == ir::Direction::Load;
    if (!lowering_.use(Feature::NullDescriptor)) return !is_load;
    const bool is_in_loop = b_.function().graph()[b_.block()].loop != kNoBlock;
    return is_load && (is_in_loop || lowering_.variant.bindings[*view.binding].written);
  };
  return view.is_in_table || (view.is_stored_to && is_tested()) ? b_.not_equal(view.limit, 0) : ir::kTrue;
}

bool Addressing::checks_bytes(const BufferView& view) {
  return b_.constant_of(field_of(b_, view, V::kRangeCheck)) == static_cast<uint32_t>(RangeCheck::Bytes);
}

Value Addressing::read_constant(const BufferView& view, Value offset, ir::ScalarField field) {
  note_use(*view.binding);
  const Value remainder = binding_alignment(view) <= 4 ? ir::kZero : remainder_of(view);
  const bool has_vectors = (view.facts & kShapeIsAligned) != 0 && lowering_.use(Feature::RobustBufferAccess2);
  const Value is_live = is_bound(view);
  const auto bounded = [&](Value bytes, bool grows) {
    return grows && may_wrap(bytes, UINT32_MAX - kMaxBufferBytes) ? b_.umin(bytes, kMaxBufferBytes) : bytes;
  };
  if (!has_vectors || !field.aligned) {
    // Fields at small offsets share the choice between the buffer and nowhere.
    const uint32_t known = b_.constant_of(offset).value_or(~0U);
    const bool is_field = known < Location::kSmallOffset;
    const Value index =
        b_.add(b_.shr(remainder, 2),
               is_field ? ir::kZero : b_.shr(bounded(offset, remainder != ir::kZero || field.dword != 0), 2));
    location_.add({{.binding = *view.binding}, is_live, view.element, index});
    return location_.read_constant(field.dword + (is_field ? known / 4 : 0));
  }
  const auto [base, constant] = ir::split_offset(b_.function(), offset);
  const uint32_t dword = constant % kVectorBytes / 4 + field.dword;
  const Value start =
      bounded(b_.add(base, constant - constant % kVectorBytes), remainder != ir::kZero || dword >= 4);
  const Value first =
      b_.select(is_live, b_.add(b_.shr(remainder, 4), b_.shr(start, 4)), kMaxBufferBytes / kVectorBytes);
  const Value index = b_.add(first, dword / 4);
  const HostAccess access{.unit = ir::Unit::Vector, .binding = *view.binding};
  const Value word =
      b_.extract({dword % 4}, b_.read_constant({access.imm(), ir::Type::Vector4}, view.element, index));
  // NVIDIA takes a uniform buffer's word for free, and loads it again on every trip even from an offset that
  // is no constant. It keeps in a register what depends on the address's low bits, which are zero.
  const bool is_uniform = lowering_.variant.bindings[*view.binding].uniform_alignment != 0;
  const bool is_kept = field.feeds_loop && is_uniform && remainder != ir::kZero;
  return is_kept ? b_.bit_xor(word, b_.bit_and(view.address, kVectorBytes - 1)) : word;
}

bool Addressing::is_checked_by_binding(const BufferView& view, const BufferAddress& address) {
  if ((view.facts & kShapeIsAligned) == 0 || remainder_of(view) != ir::kZero ||
      !lowering_.use(Feature::RobustBufferAccess2))
    return false;
  // A binding ends with a whole dword, and a V# need not.
  const uint32_t stride = b_.constant_of(field_of(b_, view, V::kStride)).value_or(0);
  if (checks_bytes(view)) return !address.last_byte && access_.aligned_bits >= 2 && stride % 4 == 0;
  if ((view.facts & kShapeEndsWithRecords) == 0) return false;
  const uint64_t last =
      address.last_byte ? ir::upper_bound(b_.function(), address.last_byte) : access_.bytes - 1;
  const uint64_t reach = last + ir::upper_bound(b_.function(), address.offset) +
                         ir::upper_bound(b_.function(), address.scalar_offset);
  return reach < stride;
}

// In dwords. The host may drop all of one that straddles the binding's end.
uint32_t Addressing::widest_access(const BufferView& view, uint32_t dwords) {
  const auto stride = b_.constant_of(field_of(b_, view, V::kStride));
  if ((view.facts & kShapeIsAligned) == 0 || !stride || !lowering_.use(Feature::RobustBufferAccess2))
    return 1;
  return std::clamp(std::gcd(*stride, kVectorBytes) / 4, 1U, aligned_width(dwords));
}

void Addressing::within_binding(const BufferView& view, const BufferAddress& address, uint32_t dwords) {
  const uint32_t stride = b_.constant_of(field_of(b_, view, V::kStride)).value_or(0);
  const bool by_bytes = checks_bytes(view);
  if (dwords == 3) dwords = three_or_four(widest_access(view, 4));
  const uint32_t width = widest_access(view, dwords);
  const Value index = stride == 0 ? ir::kZero : b_.umin(address.index, kMaxBufferBytes / stride + 1);
  const auto sum = [&](Value x, Value y) { return by_bytes ? saturated_sum(x, y) : b_.add(x, y); };
  Value byte = sum(sum(b_.mul(index, stride), address.offset), address.scalar_offset);
  if (by_bytes && may_wrap(byte, 4 * (dwords - width))) byte = b_.umin(byte, kMaxBufferBytes);
  location_.byte = byte;
  auto [record, field] = split_field(byte, width);
  if (const Value bound = is_bound(view); bound != ir::kTrue)
    record = b_.umax(record, b_.select(bound, 0, location_.nowhere()));
  location_.add({.access = {.coherent = access_.coherent, .binding = *view.binding},
                 .inside = ir::kTrue,
                 .element = view.element,
                 .count = dwords,
                 .byte = record,
                 .width = width,
                 .field = field});
}

void Addressing::buffer(const BufferView& view, BufferAddress address, uint32_t dwords) {
  Builder& b = b_;
  const Value stride = field_of(b, view, V::kStride);
  const Value swizzled = b.not_equal(field_of(b, view, V::kSwizzled), 0);
  const Value check = field_of(b, view, V::kRangeCheck);
  const auto checks = [&](RangeCheck which) { return b.equal(check, static_cast<uint32_t>(which)); };
  const Value index = address.index = choose(
      b, b.not_equal(field_of(b, view, V::kAddsLane), 0), [&] { return b.add(address.index, b.lane_id()); },
      [&] { return address.index; });
  if (view.binding) note_use(*view.binding);
  if (view.binding && swizzled == ir::kFalse && is_checked_by_binding(view, address))
    return within_binding(view, address, dwords);

  // Whether the byte `distance` past `start` lies below `limit`. Their sum might wrap.
  const auto is_below = [&](Value start, Value distance, Value limit) {
    return b.uless(start, distance == ir::kZero ? limit : b.sub(b.umax(limit, distance), distance));
  };
  const auto last_fits = [&] {
    const auto known = b.constant_of(stride);
    return known && uint64_t{ir::upper_bound(b.function(), address.offset)} + 4 * dwords <= *known;
  };
  const bool may_check_bytes = checks(RangeCheck::Bytes) != ir::kFalse;
  const auto sum = [&](Value x, Value y) { return may_check_bytes ? saturated_sum(x, y) : b.add(x, y); };
  const auto start_of_record = [&] {
    const Value fits = may_check_bytes ? b.equal(b.umul_high(index, stride), 0) : ir::kTrue;
    return b.select(fits, b.mul(index, stride), ir::kAllOnes);
  };
  // Where later dwords simply follow the first, the binding's end checks them.
  const bool together =
      view.binding && swizzled == ir::kFalse &&
      (checks(RangeCheck::IndexAndOffset) == ir::kFalse || address.last_byte || last_fits());
  for (uint32_t dword = 0; dword < (together ? 1 : dwords); ++dword) {
    const Value offset = saturated_sum(address.offset, b.constant(4 * dword));
    const auto shift = [&] { return b.add(field_of(b, view, V::kIndexStride), 3); };
    const auto position = [&](Value at) {
      const auto interleaved = [&] {
        const Value row = b.add(b.mul(b.shr(index, shift()), stride), b.bit_and(at, ~3U));
        return b.add(b.shl(row, shift()), b.insert_field(at, b.ufield(index, 0, shift()), 2, 30));
      };
      return choose(b, swizzled, interleaved, [&] { return sum(start_of_record(), at); });
    };
    const Value in_records = position(offset);
    const Value byte = sum(in_records, address.scalar_offset);

    // A count of bytes need only hold the first byte of a raw access, but a stride must hold all of it.
    const Value tail = address.last_byte ? b.sub(address.last_byte, 4 * dword) : ir::kZero;
    const auto by_bytes = [&] {
      const auto interleaved = [&] { return b.uless(position(b.add(offset, tail)), view.limit); };
      return choose(b, swizzled, interleaved, [&] { return is_below(byte, tail, view.limit); });
    };
    const auto by_records = [&] {
      const Value record = b.select(checks(RangeCheck::Empty), 0, index);
      const auto within_stride = [&] {
        return is_below(
            offset, address.last_byte ? tail : b.constant(std::min(access_.bytes, alignment()) - 1), stride);
      };
      const Value fits =
          choose(b, checks(RangeCheck::IndexAndOffset), within_stride, [] { return ir::kTrue; });
      return b.logical_and(b.uless(record, view.limit), fits);
    };
    const Value inside = choose(b, checks(RangeCheck::Bytes), by_bytes, by_records);

    const Value bound = b.add(byte, view.binding ? remainder_of(view) : view.address);
    if (dword == 0) location_.byte = bound;
    if (view.binding) {
      const uint32_t width = together ? widest_access(view, dwords) : 1;
      // The start of a record that is in range does not wrap.
      const auto [record, field] = ir::split_offset(b.function(), byte);
      const bool is_field = !may_check_bytes && swizzled == ir::kFalse && b.constant_of(offset) == field &&
                            address.scalar_offset == ir::kZero && field % (4 * width) == 0 &&
                            field < Location::kSmallOffset;
      location_.add({.access = {.coherent = access_.coherent, .binding = *view.binding},
                     .inside = inside,
                     .element = view.element,
                     .first = dword,
                     .count = together ? dwords : 1,
                     .byte = is_field ? b.add(record, remainder_of(view)) : bound,
                     .width = width,
                     .field = is_field ? field : 0});
    } else {
      device_dword(view.address, view.word1, byte, dword, inside);
    }
  }
}

}  // namespace shaderd
