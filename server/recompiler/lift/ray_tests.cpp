#include "recompiler/lift/ray_tests.h"

namespace shaderd {
namespace {

using ir::Axes;
using ir::Builder;
using ir::Texel;
using ir::Type;
using ir::Value;

// A routine has four parameters, so each carries a point and one more word.
struct Parameter {
  Axes point;
  Value extra;
};

Value pack(Builder& b, const Axes& point, Value extra) {
  return make_vector(b, Texel{point[0], point[1], point[2], extra});
}

Parameter unpack(Builder& b, Value vector) {
  const Texel words = split_vector(b, vector);
  return {{words[0], words[1], words[2]}, words[3]};
}

Axes split_axes(Builder& b, Value vector) { return unpack(b, vector).point; }

Axes subtract(Builder& b, const Axes& x, const Axes& y) {
  return {b.fsub(x[0], y[0]), b.fsub(x[1], y[1]), b.fsub(x[2], y[2])};
}

Axes cross(Builder& b, const Axes& x, const Axes& y) {
  const auto minor = [&](int i, int j) { return b.fsub(b.fmul(x[i], y[j]), b.fmul(x[j], y[i])); };
  return {minor(1, 2), minor(2, 0), minor(0, 1)};
}

Value dot(Builder& b, const Axes& x, const Axes& y) {
  return b.fadd(b.fadd(b.fmul(x[0], y[0]), b.fmul(x[1], y[1])), b.fmul(x[2], y[2]));
}

// The slab test. An axis along which the ray lies in a face gives a NaN, which the minima and maxima skip.
Value build_box_test(Builder& b, const Texel& parameters) {
  const Parameter origin = unpack(b, parameters[0]);
  const Parameter inverse = unpack(b, parameters[1]);
  const Axes least = subtract(b, split_axes(b, parameters[2]), origin.point);
  const Axes greatest = subtract(b, split_axes(b, parameters[3]), origin.point);
  Value enter;
  Value leave;
  for (size_t axis = 0; axis < 3; ++axis) {
    const Value forwards = b.fless_equal(0.0F, inverse.point[axis]);
    const Value near = b.fmul(b.select(forwards, least[axis], greatest[axis]), inverse.point[axis]);
    const Value far = b.fmul(b.select(forwards, greatest[axis], least[axis]), inverse.point[axis]);
    enter = enter ? b.fmax(enter, near) : near;
    leave = leave ? b.fmin(leave, far) : far;
  }
  const Value inactive = b.logical_or(b.is_nan(enter), b.is_nan(leave));
  enter = b.fmax(enter, 0.0F);
  const Value overlaps = b.fless_equal(enter, b.fmul(b.fmin(leave, origin.extra), inverse.extra));
  return b.select(b.logical_and(overlaps, b.logical_not(inactive)), enter, -1.0F);
}

Value build_sort(Builder& b, const Texel& parameters) {
  Texel children = split_vector(b, parameters[0]);
  Texel distances = split_vector(b, parameters[1]);
  constexpr std::array<std::array<int, 2>, 5> kNetwork{{{0, 2}, {1, 3}, {0, 1}, {2, 3}, {1, 2}}};
  for (const auto [i, j] : kNetwork) {
    const Value nearer =
        b.logical_and(b.not_equal(children[j], kNoNode), b.fless(distances[j], distances[i]));
    const Value swaps = b.logical_or(nearer, b.equal(children[i], kNoNode));
    for (Texel* values : {&children, &distances}) {
      const Value first = b.select(swaps, (*values)[j], (*values)[i]);
      (*values)[j] = b.select(swaps, (*values)[i], (*values)[j]);
      (*values)[i] = first;
    }
  }
  return make_vector(b, children);
}

// Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection", with the division left undone.
Value build_triangle_test(Builder& b, const Texel& parameters) {
  const std::array corners{unpack(b, parameters[0]), unpack(b, parameters[1]), unpack(b, parameters[2])};
  const Axes direction{corners[0].extra, corners[1].extra, corners[2].extra};
  const Axes edge1 = subtract(b, corners[1].point, corners[0].point);
  const Axes edge2 = subtract(b, corners[2].point, corners[0].point);
  const Axes from_corner = subtract(b, split_axes(b, parameters[3]), corners[0].point);
  const Axes p = cross(b, direction, edge2);
  const Axes q = cross(b, from_corner, edge1);
  const Value t = dot(b, edge2, q);
  const Value determinant = dot(b, p, edge1);
  const Value u = dot(b, from_corner, p);
  const Value v = dot(b, direction, q);

  const Value sign = b.select(b.fless(determinant, 0.0F), -1.0F, 1.0F);
  const Value size = b.fabs(determinant);
  Value hit = b.logical_and(b.fless(0.0F, size), b.fless_equal(b.fmul(b.fadd(u, v), sign), size));
  for (const Value numerator : {t, u, v})
    hit = b.logical_and(hit, b.fless_equal(0.0F, b.fmul(numerator, sign)));
  const Value miss = b.insert_field(determinant, b.value_of(kMissDistance), 0, 31);
  return make_vector(b, Texel{b.select(hit, t, miss), determinant, u, v});
}

constexpr ir::Routine kBoxTest{
    "box_test", Type::Word, {Type::Vector4, Type::Vector4, Type::Vector3, Type::Vector3}, build_box_test};
constexpr ir::Routine kSort{"sort_children", Type::Vector4, {Type::Vector4, Type::Vector4}, build_sort};
constexpr ir::Routine kTriangleTest{"triangle_test",
                                    Type::Vector4,
                                    {Type::Vector4, Type::Vector4, Type::Vector4, Type::Vector3},
                                    build_triangle_test};

}  // namespace

Value distance_to_box(Builder& b, const Ray& ray, const Axes& least, const Axes& greatest, Value growth) {
  return b.call(kBoxTest, pack(b, ray.origin, ray.extent), pack(b, ray.inverse_direction, growth),
                make_vector(b, least), make_vector(b, greatest));
}

Texel sort_children(Builder& b, const Texel& children, const Texel& distances) {
  return split_vector(b, b.call(kSort, make_vector(b, children), make_vector(b, distances)));
}

Texel hit_triangle(Builder& b, const Ray& ray, const std::array<Axes, 3>& vertices) {
  const auto corner = [&](int i) { return pack(b, vertices[i], ray.direction[i]); };
  return split_vector(b, b.call(kTriangleTest, corner(0), corner(1), corner(2), make_vector(b, ray.origin)));
}

}  // namespace shaderd
