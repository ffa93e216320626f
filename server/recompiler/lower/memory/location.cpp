#include "recompiler/lower/memory/location.h"

#include <algorithm>
#include <bit>

#include "recompiler/ir/idioms.h"
#include "recompiler/lower/memory/bindings.h"
#include "recompiler/plan/resources.h"

namespace shaderd {
using ir::HostSpace;
using ir::Value;

Value index_in_array(ir::Builder& b, Value address, uint32_t unit_bytes) {
  const auto [base, offset] = ir::split_offset(b.function(), address);
  if (offset == 0 || offset % unit_bytes != 0 || offset > UINT16_MAX) return b.udiv(address, unit_bytes);
  return b.add(b.sar(base, std::countr_zero(unit_bytes)), offset / unit_bytes);
}

void Location::reset(Value lanes, ir::Direction direction) {
  direction_ = direction;
  lanes_ = lanes;
  places_.clear();
}

void Location::add(Place place) {
  if (place.byte) place.index = b_.add(b_.shr(place.byte, 2), place.field / 4);
  if (place.access.space == HostSpace::Shared && place.byte)
    place.index = b_.mul(index_in_array(b_, place.byte, 4 * place.width), place.width);
  const bool picks = place.access.space == HostSpace::Buffer && !b_.constant_of(place.element);
  if (!picks || lowering_.use(Feature::DescriptorIndexing)) return places_.push_back(place);

  const uint32_t count = lowering_.variant.bindings[place.access.binding].count;
  if (count > kMaxUnrolledElements)
    lowering_.require(Feature::DescriptorIndexing, "descriptor indexing", "a table of more than 16 buffers");
  for (uint32_t element = 0; element < count; ++element) {
    Place& one = places_.emplace_back(place);
    one.inside = b_.logical_and(place.inside, b_.equal(place.element, element));
    one.element = b_.constant(element);
  }
}

// Whether the host itself gives zero, or drops a store, past the binding's end.
bool Location::is_robust(const Place& place) const {
  return place.access.space == HostSpace::Buffer && lowering_.use(Feature::RobustBufferAccess2);
}

// The caller may have cut a buffer to what is mapped, which only its binding tells.
Value Location::within_binding(const Place& place, Value index) {
  if (place.access.space != HostSpace::Buffer) return place.inside;
  const ir::HostAccess binding{.binding = place.access.binding};
  return b_.logical_and(place.inside, b_.uless(index, b_.binding_length({binding.imm()}, place.element)));
}

bool Location::has_shared_margin(const Place& place) const {
  return place.access.space == HostSpace::Shared && lowering_.has_room_for_margin && !place.access.paired;
}

Value Location::shared_index(const Place& place, uint32_t unit_bytes) {
  lowering_.uses_shared_margin |= place.inside != ir::kTrue;
  const uint32_t margin =
      4 * lowering_.shared_margin() + (direction_ == ir::Direction::Load ? 0 : kVectorBytes);
  return b_.select(place.inside, place.byte ? index_in_array(b_, place.byte, unit_bytes) : place.index,
                   margin / unit_bytes);
}

// Needs no branch, since an array has room for the access at its start, and a binding has a first dword.
template <typename Read>
Value Location::read_guarded(const Place& place, uint32_t dword, Read read) {
  if (place.inside == ir::kFalse) return ir::kZero;
  if (is_robust(place)) return read(b_.add(b_.select(place.inside, place.index, nowhere() / 4), dword));
  if (has_shared_margin(place))
    return read(b_.add(b_.mul(shared_index(place, 4 * place.width), place.width), dword));
  if (place.access.space != HostSpace::Buffer)
    return b_.select(place.inside, read(b_.add(b_.select(place.inside, place.index, 0), dword)), 0);
  const Value index = b_.add(place.index, dword);
  const Value valid = within_binding(place, index);
  return b_.select(valid, read(b_.select(valid, index, 0)), 0);
}

Value Location::robust_index(const Place& place, uint32_t unit_bytes) {
  if (!place.byte) return b_.select(place.inside, place.index, nowhere() / unit_bytes);
  return b_.add(b_.udiv(b_.select(place.inside, place.byte, nowhere()), unit_bytes),
                place.field / unit_bytes);
}

void Location::for_each_piece(const Place& place, auto visit) {
  for (uint32_t done = 0, width = place.width; done < place.count; done += width) {
    while (width > place.count - done) width /= 2;
    ir::HostAccess access = place.access;
    if (width > 1) access.unit = ir::Unit::Vector;
    visit(access, b_.add(robust_index(place, 4 * width), done / width), place.first + done, width);
  }
}

Location::Words Location::read() {
  Words words{};
  const auto merge = [&](uint32_t first, Value vector) {
    for (uint32_t i = 0; i < components_of(b_[vector].type); ++i) {
      const Value word = b_.extract({i}, vector);
      words[first + i] = words[first + i] ? b_.bit_or(words[first + i], word) : word;
    }
  };
  for (const Place& place : places_) {
    const ir::Op op = place.access.space == HostSpace::Private ? ir::Op::ReadOwnWord : ir::Op::ReadWord;
    const auto read = [&](Value index) {
      return b_.emit(op, {place.access.imm()}, ir::kTrue, place.element, index);
    };
    if (place.inside == ir::kFalse) continue;
    if (place.access.space == HostSpace::Guest) {
      merge(0, b_.read_guest({place.access.imm(), ir::vector_of(place.count)}, place.inside, place.element,
                             place.index, place.wrapping_part));
    } else if (place.access.space == HostSpace::Device) {
      // Outside a page, the address is that of a zero.
      merge(place.first, read(place.index));
    } else if (is_robust(place)) {
      for_each_piece(place, [&](ir::HostAccess access, Value index, uint32_t first, uint32_t count) {
        merge(first, b_.read_word({access.imm(), ir::vector_of(count)}, ir::kTrue, place.element, index));
      });
    } else {
      for (uint32_t dword = 0; dword < place.count; ++dword)
        merge(place.first + dword, read_guarded(place, dword, read));
    }
  }
  if (!words[0]) words[0] = ir::kZero;
  return words;
}

Value Location::read_constant(uint32_t skipped) {
  Value word = ir::kZero;
  for (const Place& place : places_) {
    const auto read = [&](Value index) {
      return b_.read_constant({place.access.imm()}, place.element, index);
    };
    word = b_.bit_or(word, read_guarded(place, skipped, read));
  }
  return word;
}

void Location::write(const Words& words) {
  for (Place place : places_) {
    // Stores under one mask then share a branch, or need none.
    if (has_shared_margin(place) && place.inside != ir::kFalse) {
      place.index = b_.mul(shared_index(place, 4 * place.width), place.width);
      place.inside = ir::kTrue;
    }
    place.inside = b_.logical_and(lanes_, place.inside);
    if (place.inside == ir::kFalse) continue;
    const auto write = [&](ir::HostAccess access, Value lanes, Value index, uint32_t first, uint32_t count) {
      const Value data = ir::make_vector(b_, std::span(words).subspan(first, count));
      b_.write_words({access.imm()}, lanes, place.element, index, data);
    };
    if (is_robust(place)) {
      for_each_piece(place, [&](ir::HostAccess access, Value index, uint32_t first, uint32_t count) {
        write(access, ir::kTrue, index, first, count);
      });
    } else if (place.access.unit == ir::Unit::Vector ||
               (place.access.space != HostSpace::Buffer && place.inside != ir::kTrue)) {
      write(place.access, place.inside, place.index, place.first, place.count);
    } else {
      // With no branch to share, the dwords need not be gathered in a vector.
      for (uint32_t dword = 0; dword < place.count; ++dword) {
        const Value index = b_.add(place.index, dword);
        write(place.access, within_binding(place, index), index, place.first + dword, 1);
      }
    }
  }
}

bool Location::needs_lock(ir::HostAccess access) const {
  lowering_.require(Feature::Int64, "shaderInt64", "64-bit atomics");
  if (lowering_.is_private(access.space)) return false;
  // Addressing has asked for the one that serves LDS, if all of that fits.
  if (access.space == HostSpace::Shared ? lowering_.variant.required_features.has(Feature::SharedInt64Atomics)
                                        : lowering_.use(Feature::BufferInt64Atomics))
    return false;
  use_workspace(lowering_);
  return true;
}

Value Location::update(ir::Atomic atomic, Value data, bool returns) {
  // SPIR-V has no count that wraps at a limit, but most have none.
  if (data == ir::kAllOnes && (atomic.op == AtomicOp::Increment || atomic.op == AtomicOp::Decrement))
    return update({.op = atomic.op == AtomicOp::Increment ? AtomicOp::Add : AtomicOp::Sub}, b_.constant(1),
                  returns);
  const ir::Type type = atomic.wide ? ir::Type::Vector2 : ir::Type::Word;
  Words old{ir::kZero, atomic.wide ? ir::kZero : Value{}};
  for (Place place : places_) {
    if (place.first != 0) continue;
    place.access.locked = atomic.wide && needs_lock(place.access);
    // A helper invocation would never get the lock.
    if (place.access.locked && lowering_.stage == HostStage::Fragment)
      place.inside = b_.logical_and(place.inside, b_.covered());
    place.access.atomic = atomic.op;
    place.access.number = atomic.number;
    place.access.flushes = atomic.flushes;
    const Value last = atomic.wide ? b_.bit_or(place.index, 1) : place.index;
    // Past its end a robust buffer drops an atomic, but returns anything, which a retry loop would never get
    // past.
    const bool is_checked = !returns && !atomic.wide && atomic.is_one_instruction() && is_robust(place);
    const Value lanes = b_.logical_and(lanes_, is_checked ? place.inside : within_binding(place, last));
    if (lanes == ir::kFalse) continue;
    const Value seen = b_.update_words({place.access.imm(), type}, lanes, place.element, place.index, data);
    for (uint32_t i = 0; i < components_of(type); ++i) old[i] = b_.bit_or(old[i], b_.extract({i}, seen));
  }
  return b_.emit(ir::Op::Vector, {.type = type}, old);
}

Value Location::shift_of(Value bits) { return b_.bit_and(b_.shl(byte, 3), b_.bit_and(b_.sub(32, bits), 24)); }

Value Location::extract(Value dword, Value bits) { return b_.shr(dword, shift_of(bits)); }

// If the host can reach each of the places in units of so many bits.
std::optional<ir::Unit> Location::small_unit(Value bits) const {
  const uint32_t width = b_.constant_of(bits).value_or(0);
  const auto has_units = [&](const Place& place) {
    if (place.access.space == HostSpace::Device) return place.access.unit == ir::Unit::Dword;
    return place.byte &&
           (place.access.space == HostSpace::Shared ? lowering_.use_shared_views() : is_robust(place));
  };
  if ((width != 8 && width != 16) || !lowering_.has(Feature::SmallStorage) ||
      !std::ranges::all_of(places_, has_units))
    return std::nullopt;
  lowering_.use(Feature::SmallStorage);
  return width == 8 ? ir::Unit::Byte : ir::Unit::Short;
}

Value Location::small_index(const Place& place, Value bits) {
  switch (place.access.space) {
  case HostSpace::Buffer: return robust_index(place, b_[bits].imm / 8);
  case HostSpace::Shared:
    return has_shared_margin(place) ? shared_index(place, b_[bits].imm / 8)
                                    : index_in_array(b_, place.byte, b_[bits].imm / 8);
  default: return b_.bit_or(place.index, b_.shr(shift_of(bits), 3));
  }
}

Value Location::read_part(Value bits) {
  const auto needs_no_guard = [&](const Place& place) {
    return place.access.space == HostSpace::Buffer || has_shared_margin(place) ||
           (place.access.space == HostSpace::Shared && place.inside == ir::kTrue);
  };
  const auto unit = places_.size() == 1 && needs_no_guard(places_[0]) ? small_unit(bits) : std::nullopt;
  if (!unit) return extract(read()[0], bits);
  Place& place = places_[0];
  place.access.unit = *unit;
  return b_.read_word({place.access.imm()}, ir::kTrue, place.element, small_index(place, bits));
}

void Location::write_part(Value value, Value bits) {
  if (const auto unit = small_unit(bits)) {
    for (Place& place : places_) {
      place.access.unit = *unit;
      if (!has_shared_margin(place)) place.inside = b_.logical_and(lanes_, place.inside);
      if (place.inside == ir::kFalse) continue;
      const Value lanes = place.access.space == HostSpace::Buffer ? ir::kTrue
                          : has_shared_margin(place)              ? lanes_
                                                                  : place.inside;
      b_.write_words({place.access.imm()}, lanes, place.element, small_index(place, bits), value);
    }
    return;
  }
  // Other lanes may be writing the rest of the dword.
  const Value shift = shift_of(bits);
  const Value mask = b_.shl(b_.ufield(~0U, 0, bits), shift);
  update({.op = AtomicOp::MaskOr},
         b_.vector({.type = ir::Type::Vector2}, mask, b_.bit_and(b_.shl(value, shift), mask)), false);
}

}  // namespace shaderd
