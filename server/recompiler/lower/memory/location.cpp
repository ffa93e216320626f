#include "recompiler/lower/memory/location.h"

#include "common/buffer_descriptor.h"
#include "recompiler/lower/memory/bindings.h"
#include "recompiler/plan/resources.h"

namespace shaderd {
namespace {

using ir::HostSpace;
using ir::Value;

// A dword index past the end of any binding, whose byte offset does not wrap.
constexpr uint32_t kNowhere = kMaxBufferBytes / 4 + 0x2000;

}  // namespace

void Location::reset(Value lanes) {
  lanes_ = lanes;
  places_.clear();
}

void Location::add(const Place& place) {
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

// Needs no branch, since an array has room for the access at its start, and a binding has a first dword.
template <typename Read>
Value Location::read_guarded(const Place& place, uint32_t dword, Read read) {
  if (place.inside == ir::kFalse) return ir::kZero;
  if (is_robust(place)) return read(b_.add(b_.select(place.inside, place.index, kNowhere), dword));
  if (place.access.space != HostSpace::Buffer)
    return b_.select(place.inside, read(b_.add(b_.select(place.inside, place.index, 0), dword)), 0);
  const Value index = b_.add(place.index, dword);
  const Value valid = within_binding(place, index);
  return b_.select(valid, read(b_.select(valid, index, 0)), 0);
}

Location::Words Location::read() {
  Words words{};
  for (const Place& place : places_) {
    const ir::Op op = place.access.space == HostSpace::Private ? ir::Op::ReadOwnWord : ir::Op::ReadWord;
    const auto read = [&](Value index) {
      return b_.emit(op, {place.access.imm()}, ir::kTrue, place.element, index);
    };
    for (uint32_t dword = 0; dword < place.count; ++dword) {
      // Outside a page, a device address is that of a zero.
      const Value word =
          place.access.space == HostSpace::Device ? read(place.index) : read_guarded(place, dword, read);
      Value& merged = words[place.first + dword];
      merged = merged ? b_.bit_or(merged, word) : word;
    }
  }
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
    place.inside = b_.logical_and(lanes_, place.inside);
    if (place.inside == ir::kFalse) continue;
    const auto write = [&](Value lanes, Value index, uint32_t first, uint32_t count) {
      Words part{};
      std::copy_n(words.begin() + first, count, part.begin());
      const Value data = b_.emit(ir::Op::Vector, {.type = ir::vector_of(count)}, part);
      b_.write_words({place.access.imm()}, lanes, place.element, index, data);
    };
    const bool robust = is_robust(place);
    if (!robust && place.access.space != HostSpace::Buffer && place.inside != ir::kTrue) {
      write(place.inside, place.index, place.first, place.count);
      continue;
    }
    // With no branch to share, the dwords need not be gathered in a vector.
    const Value first = robust ? b_.select(place.inside, place.index, kNowhere) : place.index;
    for (uint32_t dword = 0; dword < place.count; ++dword) {
      const Value index = b_.add(first, dword);
      write(robust ? ir::kTrue : within_binding(place, index), index, place.first + dword, 1);
    }
  }
}

bool Location::needs_lock(ir::HostAccess access) const {
  lowering_.require(Feature::Int64, "shaderInt64", "64-bit atomics");
  if (lowering_.is_private(access.space)) return false;
  if (access.space == HostSpace::Shared ? access.paired : lowering_.use(Feature::BufferInt64Atomics))
    return false;
  use_workspace(lowering_);
  return true;
}

Value Location::update(ir::Atomic atomic, Value data) {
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
    const Value lanes = b_.logical_and(lanes_, within_binding(place, last));
    if (lanes == ir::kFalse) continue;
    const Value seen = b_.update_words({place.access.imm(), type}, lanes, place.element, place.index, data);
    for (uint32_t i = 0; i < components_of(type); ++i) old[i] = b_.bit_or(old[i], b_.extract({i}, seen));
  }
  return b_.emit(ir::Op::Vector, {.type = type}, old);
}

Value Location::shift_of(Value bits) { return b_.bit_and(b_.shl(byte, 3), b_.bit_and(b_.sub(32, bits), 24)); }

Value Location::extract(Value dword, Value bits) { return b_.shr(dword, shift_of(bits)); }

// Other lanes may be writing the rest of the dword.
void Location::write_part(Value value, Value bits) {
  const Value shift = shift_of(bits);
  const Value mask = b_.shl(b_.ufield(~0U, 0, bits), shift);
  update({.op = AtomicOp::MaskOr},
         b_.vector({.type = ir::Type::Vector2}, mask, b_.bit_and(b_.shl(value, shift), mask)));
}

}  // namespace shaderd
