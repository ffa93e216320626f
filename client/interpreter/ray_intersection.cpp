// image_bvh_intersect_ray and its 64-bit form.

#include <cmath>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

using Point = std::array<Real, 3>;
using Words = std::array<uint32_t, 4>;

constexpr uint32_t kNoNode = ~0U;
// A node pointer is eight times the node's index, in units of 64 bytes, plus its type. Types below these are
// triangles.
constexpr uint32_t kBox16 = 4;
constexpr uint32_t kBox32 = 5;

Point operator-(const Point& x, const Point& y) { return {x[0] - y[0], x[1] - y[1], x[2] - y[2]}; }
Real inner(const Point& x, const Point& y) { return x[0] * y[0] + x[1] * y[1] + x[2] * y[2]; }
Point cross(const Point& x, const Point& y) {
  return {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]};
}

class RayTest {
 public:
  RayTest(const Wave& wave, const Instruction& inst, unsigned lane)
      : wave_(wave), descriptor_(wave.read(inst, inst.resource())) {
    unsigned next = 0;
    const auto take = [&] { return wave.vgpr(inst.image_address(next++), lane); };
    pointer_ = take();
    if (inst.opcode == Opcode::image_bvh64_intersect_ray) pointer_ |= uint64_t{take()} << 32;
    extent_ = kF32.decode(take());
    for (Real& coordinate : origin_) coordinate = kF32.decode(take());
    uint32_t word = 0;
    for (unsigned i = 0; i < 6; ++i) {
      word = inst.image.a16 && i % 2 != 0 ? word >> 16 : take();
      (i < 3 ? direction_ : inverse_)[i % 3] =
          inst.image.a16 ? kF16.decode(word & 0xffff) : kF32.decode(word);
    }
  }

  Words run() const { return type() < kBox16 ? test_triangle() : test_boxes(); }

 private:
  uint32_t type() const { return pointer_ % 8; }
  bool exists() const { return type() <= kBox32 && pointer_ / 8 <= field(descriptor_, 64, 42); }
  Real rough(Real value) const { return wave_.machine.estimate(value, 8 * kF32.ulp(value)); }

  uint32_t node_word(unsigned index) const {
    const auto address = uint64_t(field(descriptor_, 0, 40) << 8) + pointer_ / 8 * 64 + 4 * index;
    return exists() ? uint32_t(wave_.global(address, 4).load()) : 0;
  }

  // Where the ray enters a child, unless it misses. Four child pointers come first, then each child's least
  // and greatest corner.
  std::optional<Real> distance_to_box(unsigned child) const {
    const auto bound = [&](unsigned at) {
      return type() == kBox32 ? kF32.decode(node_word(4 + at))
                              : kF16.decode(node_word(4 + at / 2) >> 16 * (at % 2) & 0xffff);
    };
    Real enter = kNan, leave = kNan;
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (std::isnan(origin_[axis]) || std::isnan(direction_[axis]) || std::isnan(inverse_[axis]))
        return std::nullopt;
      // An axis along which the ray lies in a face gives a NaN, which counts for nothing.
      const unsigned near = inverse_[axis] >= 0 ? 0 : 3;
      enter = std::fmax(enter, (bound(6 * child + near + axis) - origin_[axis]) * inverse_[axis]);
      leave = std::fmin(leave, (bound(6 * child + 3 - near + axis) - origin_[axis]) * inverse_[axis]);
    }
    if (std::isnan(enter) || std::isnan(leave) || std::isnan(extent_)) return std::nullopt;
    enter = std::max<Real>(rough(enter), 0);
    const Real growth = 1 + Real(field(descriptor_, 55, 8)) * 0x1p-24;
    return enter <= std::min(leave, extent_) * growth ? std::optional(enter) : std::nullopt;
  }

  Words test_boxes() const {
    std::array<std::pair<Real, uint32_t>, 4> children;
    for (unsigned i = 0; i < 4; ++i) {
      const std::optional<Real> distance = exists() ? distance_to_box(i) : std::nullopt;
      children[i] = {distance.value_or(0), distance ? node_word(i) : kNoNode};
    }
    constexpr std::pair<int, int> kSortingNetwork[] = {{0, 2}, {1, 3}, {0, 1}, {2, 3}, {1, 2}};
    for (const auto& [i, j] : kSortingNetwork) {
      const bool nearer = children[j].second != kNoNode && children[j].first < children[i].first;
      if (bit(descriptor_, 63) && (nearer || children[i].second == kNoNode))
        std::swap(children[i], children[j]);
    }
    return {children[0].second, children[1].second, children[2].second, children[3].second};
  }

  // Möller and Trumbore's test with the division left undone. A node has five vertices, and its type picks
  // three.
  Words test_triangle() const {
    constexpr unsigned kCorners[4][3] = {{0, 1, 2}, {1, 3, 2}, {2, 3, 4}, {2, 4, 0}};
    std::array<Point, 3> corners;
    for (unsigned i = 0; i < 9; ++i)
      corners[i / 3][i % 3] = kF32.decode(node_word(3 * kCorners[type()][i / 3] + i % 3));
    const Point edge1 = corners[1] - corners[0], edge2 = corners[2] - corners[0], from = origin_ - corners[0];
    const Point p = cross(direction_, edge2), q = cross(from, edge1);
    const Real denominator = inner(p, edge1), t = inner(edge2, q), u = inner(from, p),
               v = inner(direction_, q);
    const Point weights{rough(denominator - u - v), rough(u), rough(v)};
    const auto on_its_side = [&](Real numerator) { return numerator * denominator >= 0; };
    const bool hit = denominator != 0 && on_its_side(t) && std::ranges::all_of(weights, on_its_side);

    const auto bits = [](Real value) { return uint32_t(kF32.encode(value)); };
    const uint32_t distance = bits(hit ? rough(t) : std::copysign(kInfinity, denominator));
    const uint32_t id = node_word(15);
    if (!bit(descriptor_, 120)) return {distance, bits(rough(denominator)), id + type(), hit};
    // The id has a byte for each type, in which two pairs of bits say whose weights to return.
    const auto weight = [&](unsigned at) { return bits(weights[std::min(id >> (8 * type() + at) & 3, 2U)]); };
    return {distance, bits(rough(denominator)), weight(0), weight(2)};
  }

  const Wave& wave_;
  const Int descriptor_;
  uint64_t pointer_ = 0;
  Real extent_ = 0;
  Point origin_{}, direction_{}, inverse_{};
};

}  // namespace

void execute_ray(Wave& wave, const Instruction& inst) {
  for (const unsigned lane : wave.active_lanes())
    wave.write(inst.dst, std::bit_cast<Int>(RayTest(wave, inst, lane).run()), lane);
}

}  // namespace shaderd::interpreter
