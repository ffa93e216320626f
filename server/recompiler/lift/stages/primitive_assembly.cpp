#include "recompiler/lift/stages/primitive_assembly.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Value;

Value bits_below(ir::Builder& b, Value mask, Value bit) { return b.bit_and(mask, b.sub(b.shl(1, bit), 1)); }

// The place of the set bit that has `n` set bits below it.
Value nth_set_bit(ir::Builder& b, Value mask, Value n) {
  Value place = ir::kZero;
  for (uint32_t stride = 16; stride != 0; stride /= 2) {
    const Value further = b.add(place, stride);
    place = b.select(b.uless_equal(b.bit_count(b.shl(mask, b.sub(32 - stride, place))), n), further, place);
  }
  return place;
}

// Four signed bits for each corner.
uint32_t packed(const std::array<int8_t, 6>& corners) {
  uint32_t bits = 0;
  for (size_t i = 0; i < corners.size(); ++i) bits |= (static_cast<uint32_t>(corners[i]) & 15) << 4 * i;
  return bits;
}

bool has_corner(const PrimitivePattern& pattern, int8_t kind) {
  return std::count(pattern.even.begin(), pattern.even.begin() + pattern.corners, kind) != 0;
}

}  // namespace

Value run_start_after(ir::Builder& b, Value first, Value restarts, Value if_none) {
  return b.select(b.equal(restarts, 0), if_none, b.add(b.add(first, b.highest_bit(restarts)), 1));
}

PrimitiveAssembly::PrimitiveAssembly(ir::Builder& b, const GroupShape& shape, DrawPart& part)
    : b_(b), shape_(shape), pattern_(shape.pattern), part_(part) {
  primitives_ = shape.restarts ? b.bit_count(part.checkpoint(pass_memory::kEndMask))
                               : b.udiv(b.add(part.ends, pattern_.step - 1), pattern_.step);
  vertices_ = shape.shares_vertices
                  ? b.add(b.mul(primitives_, pattern_.step), pattern_.window - pattern_.step)
                  : b.mul(primitives_, pattern_.corners);
}

Value PrimitiveAssembly::first_primitive_id() {
  return shape_.restarts ? part_.checkpoint(pass_memory::kEarlierPrimitives)
                         : b_.mul(part_.part, shape_.primitives);
}

PrimitiveAssembly::Primitive PrimitiveAssembly::primitive(Value number) {
  const Value first_window = b_.sub(part_.first_end, pattern_.window - 1);
  if (!shape_.restarts) return {b_.add(first_window, b_.mul(number, pattern_.step)), ir::kZero};
  const Value end = nth_set_bit(b_, part_.checkpoint(pass_memory::kEndMask), number);
  const Value restarts = bits_below(b_, part_.checkpoint(pass_memory::kRestartMask), end);
  return {b_.add(first_window, end),
          run_start_after(b_, part_.first_end, restarts, part_.checkpoint(pass_memory::kRunStart))};
}

Value PrimitiveAssembly::position_of(const Primitive& primitive, Value corner) {
  if (pattern_.is_in_order()) return b_.add(primitive.window, corner);
  const Value in_run = b_.udiv(b_.sub(primitive.window, primitive.run_start), pattern_.step);
  const Value table =
      b_.select(b_.equal(b_.bit_and(in_run, 1), 0), packed(pattern_.even), packed(pattern_.odd));
  Value distance = b_.sfield(table, b_.shl(corner, 2), 4);
  const auto is = [&](int8_t kind) { return b_.equal(distance, int32_t{kind}); };
  if (has_corner(pattern_, PrimitivePattern::kFanCentre))
    return b_.select(is(PrimitivePattern::kFanCentre), primitive.run_start,
                     b_.add(primitive.window, distance));
  if (has_corner(pattern_, PrimitivePattern::kAhead)) {
    distance = b_.select(b_.logical_and(is(PrimitivePattern::kBehind), b_.equal(in_run, 0)), 1, distance);
    distance = b_.select(b_.logical_and(is(PrimitivePattern::kAhead), ends_run(primitive)), 5, distance);
  }
  return b_.add(primitive.window, distance);
}

// Whether the run is too short for another primitive after this one.
Value PrimitiveAssembly::ends_run(const Primitive& primitive) {
  const Value next = b_.add(primitive.window, pattern_.window);
  const Value draw_goes_on = b_.uless_equal(pattern_.step, excess(b_, part_.count, next));
  Value ends = b_.logical_not(draw_goes_on);
  for (uint32_t ahead = 0; shape_.restarts && ahead < pattern_.step; ++ahead)
    ends = b_.logical_or(ends, part_.restarts_at(draw_goes_on, b_.add(next, ahead)));
  return ends;
}

Value PrimitiveAssembly::slot_of(Value number, uint32_t corner) {
  if (corner >= pattern_.corners) return ir::kZero;
  // With a bound, an address in LDS that is made from a slot needs no check.
  number = b_.umin(number, shape_.primitives - 1);
  if (!shape_.shares_vertices) return b_.add(b_.mul(number, pattern_.corners), corner);
  const Value first = b_.mul(part_.part, shape_.advance());
  return position_of({b_.mul(number, pattern_.step), b_.sub(0, first)}, b_.constant(corner));
}

Value PrimitiveAssembly::position_in(Value slot) {
  slot = b_.umin(slot, b_.sub(vertices_, 1));
  if (shape_.shares_vertices) return b_.add(b_.mul(part_.part, shape_.advance()), slot);
  return position_of(primitive(b_.udiv(slot, pattern_.corners)), b_.umod(slot, pattern_.corners));
}

}  // namespace shaderd
