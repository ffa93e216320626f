#include "recompiler/lower/memory/addressing.h"

#include <bit>
#include <numeric>

#include "common/buffer_descriptor.h"
#include "recompiler/analysis/bounds.h"
#include "recompiler/ir/idioms.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::HostAccess;
using ir::HostSpace;
using ir::Value;
using V = BufferDescriptor;

constexpr uint32_t kGdsBytes = 64 << 10;
// Accesses this close to one pointer share its translation. A wider window would more often cross into a page
// that lies elsewhere on the device.
constexpr uint32_t kWindowBytes = 512;

Value field_of(Builder& b, const BufferView& view, DescriptorField field) {
  return b.ufield(field.word == 1 ? view.word1 : view.word3, field.offset, field.width);
}

// The lanes that fill up a group's last wave have ids too, further along its outermost axis.
ir::LastThread last_thread(const VariantContext& context) {
  if (!has_workgroups(context.stage)) return {};
  const ComputeState& state = context.shader.compute;
  ir::LastThread last{.index = (state.threads() - 1) | (context.shader.wave_size - 1)};
  for (uint32_t axis = 0, below = 1; axis < 3; below *= state.group_size[axis++]) {
    const bool outermost = below * state.group_size[axis] == state.threads();
    last.id[axis] = outermost ? last.index / below : state.group_size[axis] - 1;
  }
  return last;
}

// Undoes the lifter's addition of a constant, as far as that stays within a window.
std::pair<Pointer, uint32_t> window_of(Builder& b, Pointer pointer) {
  const auto [low, offset] = ir::split_offset(b.function(), pointer.low);
  if (offset % 4 != 0 || offset % kWindowBytes == 0) return {pointer, 0};
  const Value carry = b.select(b.uless(pointer.low, offset), 1, 0);
  const ir::Inst high = b[pointer.high];
  if (high.op != ir::Op::Add || (high.args[0] != carry && high.args[1] != carry)) return {pointer, 0};
  const Pointer base{low, high.args[high.args[0] == carry ? 1 : 0]};
  return {advanced(b, base, offset - offset % kWindowBytes), offset % kWindowBytes};
}

}  // namespace

Addressing::Addressing(Lowering& lowering, Location& location, bool has_wide_lds_atomics)
    : lowering_(lowering),
      b_(lowering.b),
      location_(location),
      ranges_(lowering.b.function(), last_thread(lowering)),
      has_wide_atomics_(has_wide_lds_atomics && has_workgroups(lowering.stage) &&
                        lowering.shared_bytes == lowering.shader.compute.lds_bytes &&
                        lowering.has(Feature::SharedInt64Atomics)) {}

void Addressing::begin(Value lanes, ir::Direction direction, ir::Access access) {
  location_.reset(lanes, direction);
  access_ = access;
  // Every store of the guest's goes through to its L2. GLC only keeps it out of the caches before that.
  access_.coherent &= direction != ir::Direction::Store;
}

void Addressing::note_use(uint32_t index) {
  Binding& binding = lowering_.variant.bindings[index];
  binding.read |= location_.direction() != ir::Direction::Store;
  binding.written |= location_.direction() != ir::Direction::Load;
  binding.atomic |= location_.direction() == ir::Direction::Atomic;
  binding.formatted |= access_.conversion != ir::Conversion::None;
}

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
  return b_.extract({dword % 4}, b_.read_constant({access.imm(), ir::Type::Vector4}, view.element, index));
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

// The most dwords at a time that the access's offsets are aligned to.
uint32_t Addressing::aligned_width(uint32_t dwords) const {
  return std::clamp((1U << access_.aligned_bits) / 4, 1U, std::bit_floor(dwords));
}

// In dwords. The host may drop all of one that straddles the binding's end.
uint32_t Addressing::widest_access(const BufferView& view, uint32_t dwords) {
  const auto stride = b_.constant_of(field_of(b_, view, V::kStride));
  if ((view.facts & kShapeIsAligned) == 0 || !stride || !lowering_.use(Feature::RobustBufferAccess2))
    return 1;
  return std::clamp(std::gcd(*stride, kVectorBytes) / 4, 1U, aligned_width(dwords));
}

// One load of four dwords is cheaper than two that add up to three.
uint32_t Addressing::three_or_four(uint32_t width) const {
  return location_.direction() == ir::Direction::Load && width == 4 ? 4 : 3;
}

bool Addressing::stays_below(Value word, uint64_t limit, Value lanes) {
  if (ranges_.of(word).upper_bound() < limit) return true;
  Bounds bounds(b_.function(), ranges_);
  bounds.assume_reached(b_.block());
  bounds.assume(Literal(lanes));
  return bounds.of(word).upper_bound() < limit;
}

bool Addressing::may_wrap(Value x, uint32_t most_added) {
  return most_added != 0 && !stays_below(x, ir::Range::kWords - most_added, location_.lanes());
}

// The guest sums an address in more than 32 bits, so a negative offset stays out of range.
Value Addressing::saturated_sum(Value x, Value y) {
  return b_.add(x != ir::kZero && may_wrap(x, ranges_.of(y).upper_bound()) ? b_.umin(x, b_.bit_not(y)) : x,
                y);
}

ir::Offset Addressing::split_field(Value bytes, uint32_t width) {
  const ir::Offset split = ir::split_offset(b_.function(), bytes);
  const bool suits = split.constant != 0 && split.constant < Location::kSmallOffset &&
                     split.constant % (4 * width) == 0 && !may_wrap(split.base, split.constant);
  return suits ? split : ir::Offset{bytes, 0};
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
      location_.add({.access = {.coherent = access_.coherent, .binding = *view.binding},
                     .inside = inside,
                     .element = view.element,
                     .first = dword,
                     .count = together ? dwords : 1,
                     .byte = bound,
                     .width = together ? widest_access(view, dwords) : 1});
    } else {
      device_dword(view.address, view.word1, byte, dword, inside);
    }
  }
}

// An access that is partly outside is wholly so.
Value Addressing::lies_within(uint32_t bytes, Value& address, uint32_t dwords) {
  const uint32_t size = (bytes + alignment() - 1) / alignment() * alignment();
  if (size < 4 * dwords) return ir::kFalse;
  const uint32_t limit = size - 4 * dwords + alignment();
  const Value lanes = location_.lanes();
  if (!stays_below(address, limit, lanes)) return b_.uless(address, limit);
  if (location_.direction() != ir::Direction::Load || stays_below(address, limit, ir::kTrue))
    return ir::kTrue;
  // Every lane loads, and loads at offsets from one base can share the choice of it.
  const auto [base, offset] = ir::split_offset(b_.function(), address);
  if (offset >= limit) return b_.uless(address, limit);
  address = b_.add(b_.select(lanes, base, 0), offset);
  return ir::kTrue;
}

void Addressing::array(HostAccess access, uint32_t bytes, Value address, uint32_t dwords, Value applies,
                       Value base) {
  const Value inside = b_.logical_and(applies, lies_within(bytes, address, dwords));
  location_.byte = address;
  location_.add({access, inside, ir::kZero, b_.add(index_in_array(b_, address, 4), base), 0, dwords});
}

void Addressing::shared(uint32_t bytes, Value address, uint32_t dwords, Value applies) {
  HostAccess access{.space = HostSpace::Shared};
  if (has_wide_atomics_) {
    lowering_.require(Feature::Int64, "shaderInt64", "64-bit atomics in LDS");
    lowering_.use(Feature::SharedInt64Atomics);
    access.paired = !lowering_.use_shared_views();
  }
  if (dwords == 3 && bytes % kVectorBytes == 0) dwords = three_or_four(aligned_width(4));
  // A driver merges the dwords only if it sees their alignment.
  const uint32_t width = aligned_width(dwords);
  Value inside = lies_within(bytes, address, dwords);
  // A load that cannot straddle the end is simply stopped there, where the zeros begin.
  if (location_.direction() == ir::Direction::Load && inside != ir::kTrue && width == dwords &&
      !access.paired && lowering_.has_room_for_margin && bytes == 4 * lowering_.shared_margin()) {
    lowering_.uses_shared_margin = true;
    address = b_.umin(address, bytes);
    inside = ir::kTrue;
  }
  location_.byte = address;
  location_.add({.access = access,
                 .inside = b_.logical_and(applies, inside),
                 .element = ir::kZero,
                 .count = dwords,
                 .byte = address,
                 .width = width});
}

void Addressing::lds(Value address, uint32_t dwords, Value applies) {
  const uint32_t room = lowering_.shared_bytes;
  const uint32_t bytes = std::max(lowering_.shader.compute.lds_bytes, room);
  if (room == bytes || lies_within(room, address, dwords) == ir::kTrue)
    return shared(bytes, address, dwords, applies);

  use_workspace(lowering_);
  location_.byte = address;
  const Value inside = b_.logical_and(applies, lies_within(bytes, address, dwords));
  for (uint32_t dword = 0; dword < dwords; ++dword) {
    const Value index = b_.add(b_.shr(address, 2), dword);
    const Value has_room = b_.uless(index, room / 4);
    location_.add({{.space = HostSpace::Shared}, b_.logical_and(inside, has_room), ir::kZero, index, dword});
    location_.add({{.space = HostSpace::Workspace, .coherent = true},
                   b_.logical_and(inside, b_.logical_not(has_room)),
                   ir::kZero,
                   b_.add(index, b_.spill_base()),
                   dword});
  }
}

void Addressing::gds(Value address, uint32_t dwords) {
  note_use(find_or_add_binding(lowering_, BindingKind::Gds));
  if (access_.ordered)
    lowering_.approximate(
        "ordered_count",
        "the host does not tell in which order it launches this stage, so waves count as they arrive");
  array(HostAccess{.space = HostSpace::Gds, .coherent = true}, kGdsBytes, address, dwords, ir::kTrue);
}

void Addressing::patch_memory(Value first, uint32_t bytes, Value address, uint32_t dwords) {
  const BindingKind kind =
      has_workgroups(lowering_.stage) ? BindingKind::PassMemory : BindingKind::PatchMemory;
  const auto binding = static_cast<uint16_t>(find_or_add_binding(lowering_, kind));
  note_use(binding);
  const HostAccess access{.coherent = true, .binding = binding};
  const uint32_t width = aligned_width(dwords);
  if (!lowering_.use(Feature::RobustBufferAccess2))
    return array(access, bytes, address, dwords, ir::kTrue, first);
  const Value inside = lies_within(bytes, address, dwords);
  location_.byte = address;
  const auto [record, field] = split_field(address, width);
  location_.add({.access = access,
                 .inside = inside,
                 .element = ir::kZero,
                 .count = dwords,
                 .byte = b_.add(b_.shl(first, 2), record),
                 .width = width,
                 .field = field});
}

// Each lane that an invocation carries has its scratch memory, and then its slots.
Value Addressing::private_base() {
  return lowering_.lanes_per_invocation == 1 ? ir::kZero : b_.mul(b_.lane_copy(), lowering_.private_dwords());
}

void Addressing::scratch(Value address, uint32_t dwords, Value applies) {
  array(HostAccess{.space = HostSpace::Private}, lowering_.shader.scratch_bytes, address, dwords, applies,
        private_base());
}

void Addressing::own_slot(Value address, uint32_t dwords) {
  array(HostAccess{.space = HostSpace::Private}, lowering_.slot_bytes, address, dwords, ir::kTrue,
        b_.add(private_base(), ir::array_dwords(lowering_.shader.scratch_bytes)));
}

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
  const auto [window, offset] = window_of(b_, address);
  const Value device = b_.call(kWalkPageTable, window.low, window.high);
  const Value lanes = b_.logical_and(location_.lanes(), applies);
  const auto access = [&, bytes = static_cast<uint16_t>(offset + skipped)](HostSpace space) {
    return HostAccess{
        .space = space, .coherent = access_.coherent, .unit = ir::Unit::Vector, .binding = bytes};
  };
  if (location_.direction() == ir::Direction::Load) {
    const Value guest = b_.vector({.type = ir::Type::Vector2}, window.low, window.high);
    return location_.add({access(HostSpace::Guest), lanes, guest, device, 0, dwords});
  }

  const Value fits = b_.uless_equal(offset + 4 * dwords, b_.extract({2}, device));
  const Value near = b_.logical_and(lanes, fits);
  const Value far = b_.logical_and(lanes, b_.logical_not(fits));
  location_.add(
      {access(HostSpace::Device), near, b_.extract({1}, device), b_.extract({0}, device), 0, dwords});
  if (offset == 0 && dwords == 1) return report_unmapped(b_, far, address.low, address.high);
  location_.add({access(HostSpace::Guest), far, window.high, window.low, 0, dwords});
}

void Addressing::scalar_pointer(Pointer base, Value offset, uint32_t skipped) {
  const auto [variable, constant] = ir::split_offset(b_.function(), offset);
  const bool splits = !may_wrap(variable, constant);
  base = advanced(b_, {b_.bit_and(base.low, ~3U), base.high}, splits ? variable : offset);
  pointer(advanced(b_, base, splits ? constant : 0), 1, ir::kTrue, skipped);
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
