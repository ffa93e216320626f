#include "recompiler/lower/memory/addressing.h"

#include "common/buffer_descriptor.h"
#include "common/page_table.h"
#include "recompiler/ir/idioms.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::HostAccess;
using ir::HostSpace;
using ir::Type;
using ir::Value;
using V = BufferDescriptor;

constexpr uint32_t kGdsBytes = 64 << 10;

Value field_of(Builder& b, const BufferView& view, DescriptorField field) {
  return b.ufield(field.word == 1 ? view.word1 : view.word3, field.offset, field.width);
}

// The lanes that fill up a group's last wave have ids too, further along its outermost axis.
ir::LastThread last_thread(const VariantContext& context) {
  if (context.stage != HostStage::Compute) return {};
  const ComputeState& state = context.shader.compute;
  ir::LastThread last{.index = (state.threads() - 1) | (context.shader.wave_size - 1)};
  for (uint32_t axis = 0, below = 1; axis < 3; below *= state.group_size[axis++]) {
    const bool outermost = below * state.group_size[axis] == state.threads();
    last.id[axis] = outermost ? last.index / below : state.group_size[axis] - 1;
  }
  return last;
}

// Of an address in a small array. Accesses at constant offsets from one base then share its shift, and a
// driver can see that they are neighbours.
Value dword_index(Builder& b, Value address) {
  const ir::Inst sum = b[address];
  const auto offset = sum.op == ir::Op::Add ? b.constant_of(sum.args[1]) : std::nullopt;
  if (!offset || *offset % 4 != 0 || *offset > UINT16_MAX) return b.shr(address, 2);
  return b.add(b.sar(sum.args[0], 2), *offset / 4);
}

// From lanes, a guest address and an offset, to a device address and whether the lane reaches its page. If it
// does not, the address is that of a zero.
Value build_translate(Builder& b, const std::array<Value, 4>& parameters) {
  using page_table::kBits;
  const auto [lanes, base_low, base_high, offset] = parameters;
  const Value low = b.add(base_low, offset);
  const Value high = b.add(base_high, b.select(b.uless(low, offset), 1, 0));
  const auto word = [&](Value index) {
    return b.read_constant({HostAccess{.space = HostSpace::PageTable}.imm()}, 0, index);
  };
  const auto entry = [&](Value table, Value index) {
    const Value present = b.not_equal(table, 0);
    return b.select(present, word(b.select(present, b.add(table, index), 0)), 0);
  };
  const Value middle = word(b.ufield(high, 4, kBits));
  const Value last = entry(middle, b.insert_field(b.shr(low, 2 * kBits), high, 8, 4));
  const Value slot = b.shl(b.ufield(low, kBits, kBits), 1);
  const Value page_low = entry(last, slot);
  const Value page_high = entry(last, b.add(slot, 1));
  const Value mapped = b.not_equal(b.bit_or(page_low, page_high), 0);
  const Value address = b.vector({.type = Type::Vector2}, low, b.bit_and(high, 0xffff));
  record_faults(b, b.logical_and(lanes, b.logical_not(mapped)), {&address, 1});

  const Value reaches = b.logical_and(lanes, mapped);
  const Value within = b.bit_and(low, page_table::kPageBytes - 4);
  const Value device_low = b.add(page_low, within);
  const Value device_high = b.add(page_high, b.select(b.uless(device_low, within), 1, 0));
  const Value result_low = b.select(reaches, device_low, word(b.constant(page_table::kZeroAddress)));
  const Value result_high = b.select(reaches, device_high, word(b.constant(page_table::kZeroAddress + 1)));
  return b.vector({.type = Type::Vector3}, result_low, result_high, b.select(reaches, 1, 0));
}

constexpr ir::Routine kTranslate{
    "translate", Type::Vector3, {Type::Bool, Type::Word, Type::Word, Type::Word}, build_translate};

}  // namespace

Addressing::Addressing(Lowering& lowering, Location& location, bool has_wide_lds_atomics)
    : lowering_(lowering),
      b_(lowering.b),
      location_(location),
      ranges_(lowering.b.function(), last_thread(lowering)),
      paired_(has_wide_lds_atomics && has_workgroups(lowering.stage) &&
              lowering.shared_bytes == lowering.shader.compute.lds_bytes &&
              lowering.has(Feature::SharedInt64Atomics)) {}

void Addressing::begin(Value lanes, ir::Direction direction, ir::Access access) {
  location_.reset(lanes);
  direction_ = direction;
  access_ = access;
}

void Addressing::note_use(uint32_t index) {
  Binding& binding = lowering_.variant.bindings[index];
  binding.read |= direction_ != ir::Direction::Store;
  binding.written |= direction_ != ir::Direction::Load;
  binding.atomic |= direction_ == ir::Direction::Atomic;
  binding.formatted |= access_.conversion != ir::Conversion::None;
}

Value Addressing::remainder_of(const BufferView& view) {
  return b_.bit_and(view.address, lowering_.variant.buffer_alignment - 1);
}

void Addressing::whole_binding(const BufferView& view, Value offset) {
  note_use(*view.binding);
  if (ir::upper_bound(b_.function(), offset) > kMaxBufferBytes) offset = b_.umin(offset, kMaxBufferBytes);
  const Value index = b_.add(b_.shr(remainder_of(view), 2), b_.shr(offset, 2));
  location_.add({{.binding = *view.binding}, ir::kTrue, view.element, index});
}

void Addressing::buffer(const BufferView& view, BufferAddress address, uint32_t dwords) {
  Builder& b = b_;
  const Value stride = field_of(b, view, V::kStride);
  const Value swizzled = b.not_equal(field_of(b, view, V::kSwizzled), 0);
  const Value check = field_of(b, view, V::kRangeCheck);
  const auto checks = [&](RangeCheck which) { return b.equal(check, static_cast<uint32_t>(which)); };
  const Value index = choose(
      b, b.not_equal(field_of(b, view, V::kAddsLane), 0), [&] { return b.add(address.index, b.lane_id()); },
      [&] { return address.index; });

  // Whether the byte `distance` past `start` lies below `limit`. Their sum might wrap.
  const auto is_below = [&](Value start, Value distance, Value limit) {
    return b.uless(start, distance == ir::kZero ? limit : b.sub(b.umax(limit, distance), distance));
  };
  const auto last_fits = [&] {
    const auto known = b.constant_of(stride);
    return known && uint64_t{ir::upper_bound(b.function(), address.offset)} + 4 * dwords <= *known;
  };
  // Where later dwords simply follow the first, the binding's end checks them.
  const bool together =
      view.binding && swizzled == ir::kFalse &&
      (checks(RangeCheck::IndexAndOffset) == ir::kFalse || address.last_byte || last_fits());
  if (view.binding) note_use(*view.binding);
  for (uint32_t dword = 0; dword < (together ? 1 : dwords); ++dword) {
    const Value offset = b.add(address.offset, 4 * dword);
    const auto shift = [&] { return b.add(field_of(b, view, V::kIndexStride), 3); };
    const auto position = [&](Value at) {
      const auto interleaved = [&] {
        const Value row = b.add(b.mul(b.shr(index, shift()), stride), b.bit_and(at, ~3U));
        return b.add(b.shl(row, shift()), b.insert_field(at, b.ufield(index, 0, shift()), 2, 30));
      };
      return choose(b, swizzled, interleaved, [&] { return b.add(b.mul(index, stride), at); });
    };
    const Value in_records = position(offset);
    const Value byte = b.add(in_records, address.scalar_offset);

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
      location_.add({{.coherent = access_.coherent, .binding = *view.binding},
                     inside,
                     view.element,
                     b.shr(bound, 2),
                     dword,
                     together ? dwords : 1});
    } else {
      device_dword(view.address, view.word1, byte, dword, inside);
    }
  }
}

// An access that is partly outside is wholly so.
Value Addressing::lies_within(uint32_t bytes, Value address, uint32_t dwords) {
  const uint32_t size = (bytes + alignment() - 1) / alignment() * alignment();
  if (size < 4 * dwords) return ir::kFalse;
  const uint32_t limit = size - 4 * dwords + alignment();
  return ranges_.of(address).upper_bound() < limit ? ir::kTrue : b_.uless(address, limit);
}

void Addressing::array(HostAccess access, uint32_t bytes, Value address, uint32_t dwords, Value applies,
                       Value base) {
  location_.byte = address;
  const Value inside = b_.logical_and(applies, lies_within(bytes, address, dwords));
  location_.add({access, inside, ir::kZero, b_.add(dword_index(b_, address), base), 0, dwords});
}

void Addressing::lds(Value address, uint32_t dwords, Value applies) {
  const uint32_t room = lowering_.shared_bytes;
  const uint32_t bytes = std::max(lowering_.shader.compute.lds_bytes, room);
  if (paired_) {
    lowering_.require(Feature::Int64, "shaderInt64", "64-bit atomics in LDS");
    lowering_.use(Feature::SharedInt64Atomics);
  }
  if (room == bytes || lies_within(room, address, dwords) == ir::kTrue)
    return array(HostAccess{.space = HostSpace::Shared, .paired = paired_}, bytes, address, dwords, applies);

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
  const auto binding = static_cast<uint16_t>(find_or_add_binding(lowering_, BindingKind::PatchMemory));
  note_use(binding);
  array(HostAccess{.coherent = true, .binding = binding}, bytes, address, dwords, ir::kTrue, first);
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

void Addressing::device_dword(Value low, Value high, Value offset, uint32_t dword, Value applies) {
  if (direction_ == ir::Direction::Atomic && dword != 0) return;
  lowering_.require(Feature::BufferDeviceAddress, "bufferDeviceAddress", "addresses known only on the GPU");
  // Its flags tell what the shader does to the memory behind it.
  note_use(find_or_add_binding(lowering_, BindingKind::PageTable));
  use_fault_buffer(lowering_);

  const Value device = b_.call(kTranslate, b_.logical_and(location_.lanes(), applies), low, high, offset);
  const Value device_low = b_.extract({0}, device);
  const Value device_high = b_.extract({1}, device);
  const Value inside = b_.not_equal(b_.extract({2}, device), 0);
  location_.add({HostAccess{.space = HostSpace::Device, .coherent = access_.coherent}, inside, device_high,
                 device_low, dword});
}

void Addressing::pointer(Value low, Value high, uint32_t dwords, Value applies) {
  location_.byte = low;
  for (uint32_t dword = 0; dword < dwords; ++dword)
    device_dword(low, high, b_.constant(4 * dword), dword, applies);
}

void Addressing::scalar_pointer(Value low, Value high, Value offset) {
  device_dword(b_.bit_and(low, ~3U), high, offset, 0, ir::kTrue);
}

void Addressing::flat(Value low, Value high, uint32_t dwords) {
  const Value in_lds = b_.equal(high, ir::kSharedAperture);
  const Value in_scratch = b_.equal(high, ir::kPrivateAperture);
  const Value elsewhere = b_.logical_not(b_.logical_or(in_lds, in_scratch));
  location_.byte = low;
  if (in_lds != ir::kFalse && lowering_.shader.compute.lds_bytes != 0) lds(low, dwords, in_lds);
  if (in_scratch != ir::kFalse && lowering_.shader.scratch_bytes != 0) scratch(low, dwords, in_scratch);
  if (elsewhere != ir::kFalse) pointer(low, high, dwords, elsewhere);
}

}  // namespace shaderd
