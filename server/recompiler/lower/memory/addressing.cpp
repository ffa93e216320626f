#include "recompiler/lower/memory/addressing.h"

#include <bit>

#include "recompiler/analysis/bounds.h"

namespace shaderd {
namespace {

using ir::Value;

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

// The most dwords at a time that the access's offsets are aligned to.
uint32_t Addressing::aligned_width(uint32_t dwords) const {
  return std::clamp((1U << access_.aligned_bits) / 4, 1U, std::bit_floor(dwords));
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

}  // namespace shaderd
