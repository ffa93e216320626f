#include "recompiler/lift/image_queries.h"

#include "common/image_descriptor.h"
#include "recompiler/ir/wide.h"
#include "recompiler/lift/memory_access.h"
#include "recompiler/lift/ray_tests.h"

namespace shaderd {
namespace {

using ir::Axes;
using ir::Texel;
using ir::Value;
using ir::Wide;

class DescriptorWords {
 public:
  DescriptorWords(Lifter& lifter, const Instruction& inst) : b_(lifter.b) {
    words_.fill(ir::kZero);
    for (unsigned i = 0; i < dword_count(inst.resource().type); ++i)
      words_[i] = lifter.read(inst, inst.resource(), i);
  }

  Value word(unsigned index) const { return words_[index]; }
  Value operator[](DescriptorField field) const {
    return b_.ufield(words_[field.word], field.offset, field.width);
  }
  Value is_set(DescriptorField field) const { return b_.not_equal((*this)[field], 0); }

 private:
  ir::Builder& b_;
  std::array<Value, 8> words_;
};

// A node pointer is eight times the node's index, in units of 64 bytes, plus its type.
namespace bvh {
constexpr DescriptorField kGrowth{1, 23, 8};  // in units of 2^-24
constexpr DescriptorField kSorts{1, 31, 1};
constexpr DescriptorField kLastNodeHigh{3, 0, 10};
constexpr DescriptorField kReturnsWeights{3, 24, 1};
constexpr uint32_t kTriangleTypes = 4;
constexpr uint32_t kBox16 = 4;
constexpr uint32_t kBox32 = 5;
constexpr unsigned kShortNodeWords = 16;
constexpr unsigned kBox32Words = 28;
constexpr unsigned kTriangleIdWord = 15;
// A triangle node has five vertices, and each type picks three.
constexpr std::array<std::array<unsigned, 3>, kTriangleTypes> kCorners{
    {{0, 1, 2}, {1, 3, 2}, {2, 3, 4}, {2, 4, 0}}};
}  // namespace bvh

class Intersection {
 public:
  Intersection(Lifter& lifter, const Instruction& inst)
      : lifter_(lifter), b_(lifter.b), inst_(inst), descriptor_(lifter, inst) {}

  Texel run() {
    const Value low = next();
    const Wide pointer(b_, low, inst_.opcode == Opcode::image_bvh64_intersect_ray ? next() : ir::kZero);
    read_ray();
    type_ = b_.bit_and(low, 7);
    const Wide index = pointer >> 3;
    const Value in_range =
        b_.logical_not(Wide(b_, descriptor_.word(2), descriptor_[bvh::kLastNodeHigh]).less(index));
    const Value known = b_.logical_and(in_range, b_.uless_equal(type_, bvh::kBox32));
    const Wide base = Wide(b_, descriptor_.word(0), descriptor_[ImageDescriptor::kAddressHigh]) << 8;
    load_node(base + (index << 6), b_.logical_and(lifter_.exec(), known));

    const Texel children = test_boxes(b_.logical_and(known, b_.logical_not(ray_has_nan())));
    const Texel hit = test_triangle();
    Texel result;
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = b_.select(b_.uless(type_, bvh::kTriangleTypes), hit[i], children[i]);
    return result;
  }

 private:
  Value next() { return lifter_.vector(inst_.image_address(position_++)); }

  void read_ray() {
    ray_.extent = next();
    for (Value& coordinate : ray_.origin) coordinate = next();
    Value word;
    for (unsigned i = 0; i < 6; ++i) {
      if (!inst_.image.a16 || i % 2 == 0) word = next();
      (i < 3 ? ray_.direction : ray_.inverse_direction)[i % 3] =
          inst_.image.a16 ? widen_half(b_, word, i % 2) : word;
    }
  }

  Value ray_has_nan() const {
    Value found = b_.is_nan(ray_.extent);
    for (const Axes& vector : {ray_.origin, ray_.direction, ray_.inverse_direction}) {
      for (const Value coordinate : vector) found = b_.logical_or(found, b_.is_nan(coordinate));
    }
    return found;
  }

  void load_node(const Wide& address, Value lanes) {
    const Value long_node = b_.logical_and(lanes, b_.equal(type_, bvh::kBox32));
    for (unsigned first = 0; first < bvh::kBox32Words; first += 4) {
      const Pointer part = add_signed(b_, {address[0], address[1]}, static_cast<int32_t>(4 * first));
      const MemoryOperand at = at_pointer(b_, first < bvh::kShortNodeWords ? lanes : long_node, part);
      const Texel words = split_vector(b_, emit_access(b_, at, ir::Direction::Load, {.bytes = 16}));
      // A node out of range is a degenerate triangle.
      for (unsigned i = 0; i < words.size(); ++i) node_[first + i] = b_.select(lanes, words[i], 0);
    }
  }

  // Four child pointers, then the least and greatest corner of each child.
  Texel test_boxes(Value known) const {
    const Value narrow = b_.equal(type_, bvh::kBox16);
    const auto corner = [&](unsigned number) {
      Axes point;
      for (unsigned axis = 0; axis < 3; ++axis) {
        const unsigned at = 3 * number + axis;
        point[axis] = b_.select(narrow, widen_half(b_, node_[4 + at / 2], at % 2), node_[4 + at]);
      }
      return point;
    };
    const Value growth = b_.fadd(b_.fmul(b_.u_to_float(descriptor_[bvh::kGrowth]), 0x1p-24F), 1.0F);
    Texel children;
    Texel distances;
    for (unsigned i = 0; i < children.size(); ++i) {
      const Axes least = corner(2 * i);
      distances[i] = distance_to_box(b_, ray_, least, corner(2 * i + 1), growth);
      children[i] = b_.select(b_.logical_and(known, b_.fless_equal(0.0F, distances[i])), node_[i], kNoNode);
    }
    const Texel sorted = sort_children(b_, children, distances);
    for (size_t i = 0; i < children.size(); ++i)
      children[i] = b_.select(descriptor_.is_set(bvh::kSorts), sorted[i], children[i]);
    return children;
  }

  Texel test_triangle() const {
    std::array<Axes, 3> vertices;
    for (unsigned corner = 0; corner < 3; ++corner) {
      for (unsigned axis = 0; axis < 3; ++axis) {
        Value& picked = vertices[corner][axis];
        for (uint32_t type = 0; type < bvh::kTriangleTypes; ++type) {
          const Value word = node_[3 * bvh::kCorners[type][corner] + axis];
          picked = type == 0 ? word : b_.select(b_.equal(type_, type), word, picked);
        }
      }
    }
    const Texel hit = hit_triangle(b_, ray_, vertices);

    // The id has a byte for each type, in which two pairs of bits say whose weights to return.
    const Value id = node_[bvh::kTriangleIdWord];
    const Value first_weight = b_.fsub(b_.fsub(hit[1], hit[2]), hit[3]);
    const auto weight = [&](uint32_t offset) {
      const Value vertex = b_.ufield(id, b_.add(b_.shl(b_.bit_and(type_, 3), 3), offset), 2);
      return b_.select(b_.equal(vertex, 0), first_weight, b_.select(b_.equal(vertex, 1), hit[2], hit[3]));
    };
    const Value weights = descriptor_.is_set(bvh::kReturnsWeights);
    const Value status = b_.select(b_.equal(b_.bit_and(hit[0], INT32_MAX), kMissDistance), 0, 1);
    return {hit[0], hit[1], b_.select(weights, weight(0), b_.add(id, type_)),
            b_.select(weights, weight(2), status)};
  }

  Lifter& lifter_;
  ir::Builder& b_;
  const Instruction& inst_;
  DescriptorWords descriptor_;
  unsigned position_ = 0;
  Ray ray_;
  Value type_;
  std::array<Value, bvh::kBox32Words> node_;
};

}  // namespace

Texel resource_info(Lifter& lifter, const Instruction& inst, ImageShape dim) {
  using T = ImageDescriptor;
  ir::Builder& b = lifter.b;
  const DescriptorWords t(lifter, inst);
  // One bit for each type of T# whose shape passes the test.
  const auto type_where = [&](auto test) {
    uint32_t types = 0;
    for (uint32_t i = 0; i < T::kFirstType; ++i)
      types |= uint32_t{test(static_cast<ImageShape>(i + 1))} << (T::kFirstType + i);
    return b.not_equal(b.ufield(types, t[T::kType], 1), 0);
  };
  const auto count = [&](Value first, Value last) { return b.add(b.sub(b.umax(first, last), first), 1); };

  const Value multisampled = type_where(is_multisampled);
  const Value valid = b.logical_and(b.uless_equal(T::kFirstType, t[T::kType]),
                                    b.not_equal(b.bit_or(t.word(0), t[T::kAddressHigh]), 0));
  const Value levels =
      b.select(valid, b.select(multisampled, 1, count(t[T::kFirstLevel], t[T::kLastLevel])), 0);
  const Value asked = b.bit_and(lifter.vector(inst.image_address(0)), inst.image.a16 ? 0xffff : ~0U);
  const Value level = b.select(multisampled, 0, b.bit_and(b.add(asked, t[T::kFirstLevel]), 31));
  const auto shrunk = [&](Value last) { return b.umax(b.shr(b.add(last, 1), level), 1); };

  const Value named = b.select(type_where(is_arrayed), count(t[T::kFirstLayer], t[T::kDepth]), 1);
  const Value cube = type_where([](ImageShape shape) { return shape == ImageShape::CubeArray; });
  const Value layers = b.select(b.logical_and(cube, b.equal(named, 1)), T::kCubeFaces, named);
  const Value line = type_where([](ImageShape shape) { return axes_of(shape) == 1; });
  const Value solid = type_where([](ImageShape shape) { return axes_of(shape) == 3; });
  const Value width = shrunk(b.bit_or(b.shl(t[T::kWidthHigh], T::kWidthLow.width), t[T::kWidthLow]));
  const Value height = b.select(line, layers, shrunk(t[T::kHeight]));
  const bool has_third = is_arrayed(dim) || dim == ImageShape::D3;
  const Value depth =
      b.select(solid, shrunk(t[T::kDepth]), has_third ? b.select(line, 1, layers) : ir::kZero);
  const Value exists = b.uless(asked, levels);
  // Some fifty instructions, which are better run once for the draw than in every thread.
  const auto size = [&](Value extent) {
    return extent == ir::kZero ? extent : b.evaluated(b.select(exists, extent, 0));
  };
  return {size(width), size(height), size(depth), b.evaluated(levels)};
}

Texel intersect_ray(Lifter& lifter, const Instruction& inst) { return Intersection(lifter, inst).run(); }

}  // namespace shaderd
