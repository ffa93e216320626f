#include "recompiler/lift/stages/tessellator.h"

namespace shaderd {
namespace {

using ir::Value;
using Domain = Tessellator::Domain;
using Partitioning = Tessellator::Partitioning;

constexpr uint32_t kFixedOne = 1 << 16;
constexpr uint32_t kFixedHalf = kFixedOne / 2;
constexpr uint32_t kFixedThird = kFixedOne / 3;

// A stitch's corners: the point that it starts at in the outer or the inner row, or the one after that.
enum StitchCorner : uint32_t { kOuter, kNextOuter, kInner, kNextInner };
constexpr uint32_t corners_of(StitchCorner x, StitchCorner y, StitchCorner z) { return x | y << 2 | z << 4; }

constexpr uint32_t kOuterStep = corners_of(kOuter, kNextOuter, kInner);
constexpr uint32_t kInnerStep = corners_of(kInner, kOuter, kNextInner);
// A quad's two triangles, for each of its diagonals.
constexpr std::array kFromOuter{corners_of(kOuter, kNextInner, kInner),
                                corners_of(kOuter, kNextOuter, kNextInner)};
constexpr std::array kFromInner{corners_of(kInner, kOuter, kNextOuter),
                                corners_of(kInner, kNextOuter, kNextInner)};

Value is_odd(ir::Builder& b, Value x) { return b.not_equal(b.bit_and(x, 1), 0); }
Value one_if(ir::Builder& b, Value condition) { return b.select(condition, 1, 0); }
Value pick(ir::Builder& b, Value triangle, std::array<uint32_t, 2> pair) {
  return b.select(is_odd(b, triangle), pair[1], pair[0]);
}
Value rounded_to_fixed(ir::Builder& b, Value product) { return b.shr(b.add(product, kFixedHalf), 16); }

// The greatest number below 2^bits that passes the test, which zero does.
Value greatest(ir::Builder& b, uint32_t bits, auto holds) {
  Value found = ir::kZero;
  for (uint32_t stride = 1U << (bits - 1); stride != 0; stride /= 2) {
    const Value further = b.add(found, stride);
    found = b.select(holds(further), further, found);
  }
  return found;
}

// Half of an edge has 32 places for segments, and as its factor grows they fill in the order of a ruler's
// marks. Place 0, at the corner, is left out.
Value filled_places(ir::Builder& b, Value segments) {
  constexpr std::array kMarks{0xaaaaaaaaU, 0x44444444U, 0x10101010U, 0x01000100U, 0x00010000U};
  Value places = ir::kZero;
  for (uint32_t size = 0; size < kMarks.size(); ++size) {
    const Value reach = b.sub(b.umin(b.umax(b.shl(segments, size + 1), 32), 64), 32);
    places = b.bit_or(places, b.ufield(kMarks[size], 0, reach));
  }
  return places;
}

}  // namespace

// Positive floats are ordered as their bits are.
Value is_positive_factor(ir::Builder& b, Value factor) { return b.uless(b.sub(factor, 1), 0x7f800000); }

Value limit_factor(ir::Builder& b, const Tessellator& state, Value factor, float most) {
  constexpr uint32_t kMantissa = 0x007fffff;
  if (state.min_level > 1) factor = b.umax(factor, state.min_level);
  if (state.max_level < most) factor = b.umin(factor, state.max_level);
  if (state.partitioning == Partitioning::PowerOfTwo)
    factor = b.bit_and(b.add(factor, kMantissa), ~kMantissa);
  return factor;
}

TessellatedPatch::TessellatedPatch(ir::Builder& b, const Tessellator& state, Value factors)
    : b_(b), state_(state), sides_(static_cast<uint32_t>(state.domain) + 2) {
  std::array<Value, 6> fixed;
  const auto partitioning_of = [&](uint32_t n) {
    return state.domain == Domain::Isolines && n == 1 ? Partitioning::Integer : state.partitioning;
  };
  for (uint32_t n = 0; n < state.factors(); ++n) {
    const Value factor = pass_memory::read(b, b.add(factors, n));
    const Value is_positive = is_positive_factor(b, factor);
    fixed[n] = fixed_factor(b.select(is_positive, factor, 1.0F), partitioning_of(n));
    is_undivided_ = b.logical_and(is_undivided_, b.equal(fixed[n], kFixedOne));
    if (n >= sides_) continue;
    is_drawn_ = b.logical_and(is_drawn_, is_positive);
    outer_[n] = level_of(fixed[n], partitioning_of(n));
  }
  if (state.domain == Domain::Isolines) return;

  // A patch that is divided at all has a ring within its edge.
  const uint32_t least = state.partitioning == Partitioning::FractionalOdd ? kFixedOne + 1 : 2 * kFixedOne;
  for (uint32_t axis = 0; axis < inner_.size(); ++axis) {
    const Value given = fixed[std::min(sides_ + axis, state.factors() - 1)];
    inner_[axis] = level_of(b.select(is_undivided_, given, b.umax(given, least)), state.partitioning);
  }
  const Value fewest = b.umin(segments(inner_[0]), segments(inner_[1]));
  last_ring_ = b.shr(fewest, 1);
  has_centre_ = is_odd(b, fewest);
}

Value TessellatedPatch::fixed_factor(Value factor, Partitioning partitioning) const {
  const float least = partitioning == Partitioning::FractionalEven ? 2 : 1;
  const float most = Tessellator::kMaxLevel - (partitioning == Partitioning::FractionalOdd ? 1 : 0);
  Tessellator limits = state_;
  limits.partitioning = partitioning;
  factor = b_.umin(b_.umax(limit_factor(b_, limits, factor, most), least), most);
  if (partitioning <= Partitioning::PowerOfTwo) return b_.shl(b_.float_to_u(b_.ceil(factor)), 16);
  return b_.float_to_u(b_.round_even(b_.fmul(factor, float{kFixedOne})));
}

TessellatedPatch::Level TessellatedPatch::level_of(Value fixed, Partitioning partitioning) const {
  const Value odd = partitioning <= Partitioning::PowerOfTwo
                        ? b_.ufield(fixed, 16, 1)
                        : b_.constant(partitioning == Partitioning::FractionalOdd ? 1 : 0);
  return {b_.add(b_.shr(b_.add(fixed, 1), 1), b_.mul(odd, kFixedHalf)), odd};
}

TessellatedPatch::Level TessellatedPatch::either(Value condition, Level yes, Level no) const {
  return {b_.select(condition, yes.half, no.half), b_.select(condition, yes.odd, no.odd)};
}

Value TessellatedPatch::segments(Level level) const {
  return b_.sub(b_.shl(b_.shr(b_.add(level.half, kFixedOne - 1), 16), 1), level.odd);
}

// A fraction blends the whole numbers of segments on either side of it. The finer division has one more point
// in each half, which grows out of its neighbour.
Value TessellatedPatch::place(Level level, Value point) const {
  const Value count = segments(level);
  const Value is_mirrored = b_.uless(count, b_.shl(point, 1));
  const Value fine = b_.select(is_mirrored, b_.sub(count, point), point);
  const auto spaced = [&](Value index, Value parts) {
    return b_.mul(index, b_.udiv(b_.add(b_.shr(parts, 1), kFixedOne), b_.umax(parts, 1)));
  };
  Value location = spaced(fine, count);
  if (state_.partitioning > Partitioning::PowerOfTwo) {
    const Value whole = b_.sub(b_.shr(level.half, 16), level.odd);
    const Value below_top_bit = b_.ufield(whole, 0, b_.highest_bit(b_.umax(whole, 1)));
    const Value split = b_.select(b_.equal(whole, 0), 0, b_.add(b_.shl(below_top_bit, 1), 1));
    const Value coarse = spaced(b_.sub(fine, one_if(b_, b_.uless(split, fine))), b_.sub(count, 2));
    const Value fraction = b_.bit_and(level.half, kFixedOne - 1);
    const Value blend = b_.add(b_.mul(coarse, b_.sub(kFixedOne, fraction)), b_.mul(location, fraction));
    location = b_.select(b_.equal(fraction, 0), location, rounded_to_fixed(b_, blend));
  }
  location = b_.select(b_.equal(b_.shl(point, 1), count), kFixedHalf, location);
  return b_.select(is_mirrored, b_.sub(kFixedOne, location), location);
}

TessellatedPatch::Level TessellatedPatch::outer_level(Value side) const {
  Level level = outer_[0];
  for (uint32_t n = 1; n < sides_; ++n) level = either(b_.equal(side, n), outer_[n], level);
  return level;
}

TessellatedPatch::Level TessellatedPatch::inner_level(Value side) const {
  return either(is_odd(b_, side), inner_[0], inner_[1]);
}

// In segments.
Value TessellatedPatch::length(Value ring, Value side) const {
  const Level level = either(b_.equal(ring, 0), outer_level(side), inner_level(side));
  return b_.sub(segments(level), b_.shl(ring, 1));
}

// Each side of a ring is two segments shorter than that of the ring around it.
Value TessellatedPatch::points_before(Value ring) const {
  Value on_edge = ir::kZero;
  Value unshrunk = ir::kZero;
  for (uint32_t side = 0; side < sides_; ++side) {
    on_edge = b_.add(on_edge, segments(outer_[side]));
    unshrunk = b_.add(unshrunk, segments(inner_level(b_.constant(side))));
  }
  const Value inside = b_.mul(b_.sub(ring, 1), b_.sub(unshrunk, b_.mul(ring, sides_)));
  return b_.select(b_.equal(ring, 0), 0, b_.add(on_edge, inside));
}

// Those outside `ring`. Every segment has a triangle on each side, but for the edge's.
Value TessellatedPatch::triangles_before(Value ring) const {
  return b_.sub(b_.add(points_before(b_.add(ring, 1)), points_before(ring)), points_before(b_.constant(1)));
}

Value TessellatedPatch::longest_inner_side() const {
  return b_.sub(b_.umax(segments(inner_[0]), segments(inner_[1])), b_.shl(last_ring_, 1));
}

Value TessellatedPatch::primitives() const {
  const bool points = state_.topology == Tessellator::Topology::Points;
  Value count;
  if (state_.domain == Domain::Isolines) {
    count = b_.mul(b_.add(segments(outer_[0]), points ? 1 : 0), segments(outer_[1]));
  } else if (points) {
    const Value row = b_.add(points_before(last_ring_), b_.add(longest_inner_side(), 1));
    count = b_.select(has_centre_, points_before(b_.add(last_ring_, 1)), row);
  } else {
    const Value centre = state_.domain == Domain::Quads ? b_.shl(longest_inner_side(), 1) : b_.constant(1);
    count = b_.add(triangles_before(last_ring_), b_.select(has_centre_, centre, 0));
  }
  return b_.select(is_drawn_, count, 0);
}

// Shares out a number among the sides, of which each takes count_on(side). The last takes what is left.
TessellatedPatch::Point TessellatedPatch::along_sides(Value ring, Value number, auto count_on) const {
  Point point{ring, ir::kZero, number};
  for (uint32_t side = 0; side + 1 < sides_; ++side) {
    const Value count = count_on(b_.constant(side));
    const Value goes_on = b_.logical_and(b_.equal(point.side, side), b_.uless_equal(count, point.step));
    point = {ring, b_.select(goes_on, side + 1, point.side),
             b_.select(goes_on, b_.sub(point.step, count), point.step)};
  }
  return point;
}

TessellatedPatch::Point TessellatedPatch::numbered_point(Value number) const {
  if (state_.domain == Domain::Quads)
    number = b_.select(is_undivided_, b_.bit_and(b_.add(number, 1), 3), number);
  const Value ring = greatest(b_, 6, [&](Value other) {
    return b_.logical_and(b_.uless_equal(other, last_ring_), b_.uless_equal(points_before(other), number));
  });
  return along_sides(ring, b_.sub(number, points_before(ring)),
                     [&](Value side) { return length(ring, side); });
}

// Between the edge and the first ring, each triangle takes a segment of one of them, in the order of their
// places. The second half mirrors the first, and odd counts leave a segment in the middle.
TessellatedPatch::Stitch TessellatedPatch::edge_stitch(Value side, Value triangle) const {
  const Level outer = outer_level(side);
  const Value outer_count = segments(outer);
  const Value inner_count = length(b_.constant(1), side);
  const Value outer_half = b_.shr(outer_count, 1);
  const Value inner_half = b_.shr(inner_count, 1);
  const Value outer_places = b_.bit_or(filled_places(b_, outer_half), b_.umin(outer_half, 1));
  const Value inner_places = filled_places(b_, b_.add(inner_half, 1));

  const Value half = b_.add(outer_half, inner_half);
  const Value from_end = b_.sub(b_.add(outer_count, inner_count), b_.add(triangle, 1));
  const Value is_mirrored = b_.uless(from_end, half);
  const Value number = b_.select(is_mirrored, from_end, triangle);
  const auto below = [&](Value places, Value place) { return b_.bit_count(b_.ufield(places, 0, place)); };
  const auto both_below = [&](Value place) {
    return b_.add(below(outer_places, place), below(inner_places, place));
  };
  const Value place = greatest(b_, 5, [&](Value other) { return b_.uless_equal(both_below(other), number); });
  const Value has_inner = b_.ufield(inner_places, place, 1);
  const Value takes_inner = b_.select(b_.equal(both_below(place), number), has_inner, 0);
  const Value along_outer = below(outer_places, place);
  const Value along_inner = b_.add(below(inner_places, place), b_.sub(has_inner, takes_inner));
  const auto mirrored = [&](Value count, Value along, Value taken) {
    return b_.select(is_mirrored, b_.sub(count, b_.add(along, taken)), along);
  };

  const Value both_odd =
      b_.select(b_.equal(triangle, half), kInnerStep, corners_of(kNextInner, kOuter, kNextOuter));
  const Value middle = b_.select(is_odd(b_, outer_count),
                                 b_.select(is_odd(b_, inner_count), both_odd, kFromInner[0]), kInnerStep);
  const Value is_middle = b_.uless_equal(half, number);
  return {b_.select(is_middle, outer_half, mirrored(outer_count, along_outer, b_.bit_xor(takes_inner, 1))),
          b_.select(is_middle, inner_half, mirrored(inner_count, along_inner, takes_inner)),
          b_.select(is_middle, middle, b_.select(b_.equal(takes_inner, 0), kOuterStep, kInnerStep))};
}

// Between two rings there is a triangle at each end, and then quads whose diagonals point at the middle.
TessellatedPatch::Stitch TessellatedPatch::ring_stitch(Value inner_length, Value triangle) const {
  const Value in_quads = b_.sub(b_.umax(triangle, 1), 1);
  const Value quad = b_.shr(in_quads, 1);
  const Value is_end = b_.logical_or(b_.equal(triangle, 0), b_.equal(quad, inner_length));
  const Value is_early = b_.uless(quad, b_.shr(b_.add(inner_length, 1), 1));
  const Value in_quad = b_.select(is_early, pick(b_, in_quads, kFromOuter), pick(b_, in_quads, kFromInner));
  return {b_.shr(b_.add(triangle, 1), 1), quad, b_.select(is_end, kOuterStep, in_quad)};
}

// A quad's centre is a row of quads, from one of the last ring's longer sides to the opposite one.
TessellatedPatch::Point TessellatedPatch::centre_corner(Value triangle, Value corner) const {
  if (state_.domain == Domain::Triangles) return {last_ring_, corner, ir::kZero};
  const Value quads = longest_inner_side();
  const Value quad = b_.shr(triangle, 1);
  const Value side = one_if(b_, b_.uless(segments(inner_[1]), segments(inner_[0])));
  const Value has_middle = b_.logical_and(b_.equal(side, 0), is_odd(b_, quads));
  const Value around_middle = b_.select(b_.equal(quad, b_.shr(quads, 1)), pick(b_, triangle, kFromOuter),
                                        pick(b_, triangle, {kOuterStep, kFromInner[1]}));
  const Value undivided = pick(
      b_, triangle, {corners_of(kNextOuter, kNextInner, kOuter), corners_of(kNextInner, kInner, kOuter)});
  const Value corners = b_.select(is_undivided_, undivided,
                                  b_.select(has_middle, around_middle, pick(b_, triangle, kFromInner)));
  const Value which = b_.ufield(corners, b_.shl(corner, 1), 2);
  const Value step = b_.add(quad, b_.bit_and(which, 1));
  return {last_ring_, b_.add(side, b_.bit_and(which, 2)),
          b_.select(b_.uless(which, uint32_t{kInner}), step, b_.sub(quads, step))};
}

TessellatedPatch::Point TessellatedPatch::triangle_corner(Value triangle, Value corner) const {
  if (state_.topology == Tessellator::Topology::CounterClockwise) corner = b_.umod(b_.sub(3, corner), 3);
  const Value ring = greatest(b_, 6, [&](Value other) {
    return b_.logical_and(b_.uless_equal(other, last_ring_),
                          b_.uless_equal(triangles_before(other), triangle));
  });
  const Value next_ring = b_.add(ring, 1);
  const Value number = b_.sub(triangle, triangles_before(ring));
  const Point at = along_sides(
      ring, number, [&](Value side) { return b_.add(length(ring, side), length(next_ring, side)); });
  const Stitch edge = edge_stitch(at.side, at.step);
  const Stitch inside = ring_stitch(length(next_ring, at.side), at.step);
  const auto stitch = [&](Value Stitch::*part) {
    return b_.select(b_.equal(ring, 0), edge.*part, inside.*part);
  };
  const Value which = b_.ufield(stitch(&Stitch::corners), b_.shl(corner, 1), 2);
  const Value row =
      b_.select(b_.uless(which, uint32_t{kInner}), stitch(&Stitch::outer), stitch(&Stitch::inner));

  const Point centre = centre_corner(number, corner);
  const Value is_centre = b_.equal(ring, last_ring_);
  return {b_.select(is_centre, centre.ring, b_.add(ring, b_.shr(which, 1))),
          b_.select(is_centre, centre.side, at.side),
          b_.select(is_centre, centre.step, b_.add(row, b_.bit_and(which, 1)))};
}

TessellatedPatch::Coordinates TessellatedPatch::on_quad(Point point) const {
  const Level level = either(b_.equal(point.ring, 0), outer_level(point.side), inner_level(point.side));
  const Value forward = b_.add(point.ring, point.step);
  const Value runs_forward = b_.uless(b_.sub(point.side, 1), 2);
  const Value along = place(level, b_.select(runs_forward, forward, b_.sub(segments(level), forward)));
  const Value inset = place(inner_level(b_.add(point.side, 1)), point.ring);
  const Value across = b_.select(b_.uless(point.side, 2), inset, b_.sub(kFixedOne, inset));
  const Value runs_along_u = is_odd(b_, point.side);
  return {b_.select(runs_along_u, along, across), b_.select(runs_along_u, across, along)};
}

TessellatedPatch::Coordinates TessellatedPatch::on_triangle(Point point) const {
  // Two sides would round their shared corner differently, so it belongs to the later.
  const Value is_at_end = b_.equal(point.step, length(point.ring, point.side));
  const Value side = b_.select(is_at_end, b_.umod(b_.add(point.side, 1), 3), point.side);
  const Value forward = b_.add(point.ring, b_.select(is_at_end, 0, point.step));
  const Level level = either(b_.equal(point.ring, 0), outer_level(side), inner_[0]);
  const Value inset = rounded_to_fixed(b_, b_.mul(place(inner_[0], point.ring), 2 * kFixedThird));
  const Value along =
      b_.sub(place(level, b_.select(b_.equal(side, 1), forward, b_.sub(segments(level), forward))),
             b_.shr(b_.add(inset, 1), 1));
  const Value u = b_.select(b_.equal(side, 0), inset, along);
  const Value v = b_.select(b_.equal(side, 0), along,
                            b_.select(b_.equal(side, 1), inset, b_.sub(b_.sub(kFixedOne, along), inset)));
  const Value is_middle = b_.equal(b_.shl(point.ring, 1), segments(inner_[0]));
  return {b_.select(is_middle, kFixedThird, u), b_.select(is_middle, kFixedThird, v)};
}

// The first factor divides each line, and the second counts the lines.
TessellatedPatch::Coordinates TessellatedPatch::on_isolines(Value primitive, Value corner) const {
  const Value in_line = b_.add(segments(outer_[0]), state_.topology == Tessellator::Topology::Points ? 1 : 0);
  return {place(outer_[0], b_.add(b_.umod(primitive, in_line), corner)),
          place(outer_[1], b_.udiv(primitive, in_line))};
}

std::array<Value, 2> TessellatedPatch::coordinates(Value primitive, Value corner) const {
  Coordinates fixed;
  if (state_.domain == Domain::Isolines) {
    fixed = on_isolines(primitive, corner);
  } else {
    const Point point = state_.topology == Tessellator::Topology::Points ? numbered_point(primitive)
                                                                         : triangle_corner(primitive, corner);
    fixed = state_.domain == Domain::Quads ? on_quad(point) : on_triangle(point);
  }
  for (Value& number : fixed) number = b_.fmul(b_.u_to_float(number), 1.0F / kFixedOne);
  return fixed;
}

}  // namespace shaderd
