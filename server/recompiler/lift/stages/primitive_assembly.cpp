#include "recompiler/lift/stages/primitive_assembly.h"

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "recompiler/lift/memory_access.h"
#include "recompiler/lift/stages/ngg.h"

namespace shaderd {
namespace {

using ir::Value;
using Launch = GeometryState::Launch;

constexpr uint32_t kScanWidth = GroupShape::kScanWidth;

Value excess(ir::Builder& b, Value x, ir::Arg over) { return b.sub(b.umax(x, over), over); }
Value bits_below(ir::Builder& b, Value mask, Value bit) { return b.ufield(mask, 0, bit); }

// The place of the set bit that has `n` set bits below it.
Value nth_set_bit(ir::Builder& b, Value mask, Value n) {
  Value place = ir::kZero;
  for (uint32_t stride = 16; stride != 0; stride /= 2) {
    const Value further = b.add(place, stride);
    place = b.select(b.uless_equal(b.bit_count(bits_below(b, mask, further)), n), further, place);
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

PrimitiveAssembly::PrimitiveAssembly(Lifter& lifter, const GroupShape& shape, uint32_t first_variable)
    : lifter_(lifter),
      b_(lifter.b),
      state_(*lifter.shader().geometry),
      shape_(shape),
      first_variable_(first_variable) {
  const Value count = word(LaunchWord::Count);
  const uint32_t window = shape.pattern.window;
  const Value parts = b_.add(b_.udiv(excess(b_, count, window), shape.advance()), 1);
  group_ = b_.add(b_.group_id({0}), b_.mul(b_.group_id({1}), MeshLaunch::kGroupsInRow));
  repeat_ = b_.umod(group_, shape.repeats);
  const Value number = b_.udiv(group_, shape.repeats);
  part_ = b_.umod(number, parts);
  instance_ = b_.udiv(number, parts);
  first_end_ = b_.add(b_.mul(part_, shape.advance()), window - 1);
  // The last row of groups may run past the last instance.
  ends_ = b_.select(b_.uless(instance_, word(LaunchWord::InstanceCount)),
                    b_.umin(excess(b_, count, first_end_), shape.advance()), 0);
  describe_indices();
  // Without indices there is no restart to look for, so the scan starts where it would end.
  const Value indexed = b_.not_equal(index_mask_, 0);
  set(kScanPosition,
      state_.ignores_primitive_id ? b_.select(indexed, first_end_, 0) : b_.select(indexed, 0, first_end_));
  set(kEarlierPrimitives, b_.select(indexed, 0, b_.mul(part_, shape.primitives)));
}

// To the plan this is one more V#, so the caller binds the indices like any other buffer.
void PrimitiveAssembly::describe_indices() {
  const Value bytes = word(LaunchWord::IndexBytes);
  const Value address = word(LaunchWord::IndexAddressLow);
  const Value used = b_.mul(b_.umin(word(LaunchWord::Count), kMaxBufferBytes / 4 - 1), bytes);
  const Value size = b_.bit_and(b_.add(b_.add(used, b_.bit_and(address, 3)), 3), ~3U);
  const Value words =
      b_.vector({.type = ir::Type::Vector4}, b_.bit_and(address, ~3U),
                b_.bit_and(word(LaunchWord::IndexAddressHigh), 0xffff), size, BufferDescriptor::kRawWord3);
  indices_ = b_.descriptor({ir::DescriptorUse{.kind = ResourceKind::Buffer}.imm()}, words);
  index_mask_ = b_.ufield(~0U, 0, b_.shl(b_.umin(bytes, 4), 3));
}

Value PrimitiveAssembly::index_at(Value position, Value lanes) {
  const Value bytes = word(LaunchWord::IndexBytes);
  const Value offset = b_.add(b_.mul(position, bytes), b_.bit_and(word(LaunchWord::IndexAddressLow), 3));
  const Value indexed = b_.not_equal(bytes, 0);
  const Value address = b_.vector({.type = ir::Type::Vector3}, 0, b_.bit_and(offset, ~3U), 0);
  const Value dword = emit_access(b_, {ir::Op::LoadGlobal, b_.logical_and(lanes, indexed), indices_, address},
                                  ir::Direction::Load, {});
  const Value index = b_.bit_and(b_.shr(dword, b_.shl(b_.bit_and(offset, 3), 3)), index_mask_);
  return b_.select(indexed, index, position);
}

Value PrimitiveAssembly::restarts_at(Value position, Value lanes) {
  const Value restart = b_.bit_and(word(LaunchWord::RestartIndex), index_mask_);
  const Value possible = b_.logical_and(lanes, b_.not_equal(index_mask_, 0));
  return b_.logical_and(possible, b_.equal(index_at(position, possible), restart));
}

PrimitiveAssembly::Stretch PrimitiveAssembly::read_stretch(Value first, Value length, Value run_start) {
  const PrimitivePattern& pattern = shape_.pattern;
  const Value lane = b_.lane_id();
  const Value inside = b_.uless(lane, b_.umin(length, kScanWidth));
  const Value position = b_.add(first, lane);
  const Value restarts = restarts_at(position, inside);
  Stretch stretch{first, run_start, b_.ballot({0}, restarts), {}};

  const Value in_run = b_.sub(position, run_start_at(stretch, b_.bit_and(lane, kScanWidth - 1)));
  const Value ends = b_.logical_and(b_.uless_equal(pattern.window - 1, in_run),
                                    b_.equal(b_.umod(b_.sub(in_run, pattern.window - 1), pattern.step), 0));
  stretch.ends = b_.ballot({0}, b_.logical_and(b_.logical_and(inside, b_.logical_not(restarts)), ends));
  return stretch;
}

Value PrimitiveAssembly::run_start_after(const Stretch& stretch, Value restarts) {
  const Value past_last = b_.add(b_.add(stretch.first, b_.highest_bit(restarts)), 1);
  return b_.select(b_.equal(restarts, 0), stretch.run_start, past_last);
}

Value PrimitiveAssembly::run_start_at(const Stretch& stretch, Value bit) {
  return run_start_after(stretch, bits_below(b_, stretch.restarts, bit));
}

// Only the nearest restart matters, unless the primitives before it have to be counted.
Value PrimitiveAssembly::scan() {
  if (!shape_.restarts) return ir::kFalse;
  const Value position = get(kScanPosition);
  if (state_.ignores_primitive_id) {
    const Value first = excess(b_, position, kScanWidth);
    const Stretch stretch = read_stretch(first, b_.sub(position, first), ir::kZero);
    set(kScanPosition, first);
    set(kRunStart, run_start_after(stretch, stretch.restarts));
    return b_.logical_and(b_.equal(stretch.restarts, 0), b_.not_equal(first, 0));
  }
  const Value left = b_.sub(first_end_, position);
  const Stretch stretch = read_stretch(position, left, get(kRunStart));
  set(kScanPosition, b_.add(position, kScanWidth));
  set(kRunStart, run_start_after(stretch, stretch.restarts));
  set(kEarlierPrimitives, b_.add(get(kEarlierPrimitives), b_.bit_count(stretch.ends)));
  return b_.uless(kScanWidth, left);
}

PrimitiveAssembly::Primitive PrimitiveAssembly::primitive(Value number) {
  const PrimitivePattern& pattern = shape_.pattern;
  const Value end = shape_.restarts ? nth_set_bit(b_, own_.ends, number) : b_.mul(number, pattern.step);
  return {b_.sub(b_.add(first_end_, end), pattern.window - 1),
          shape_.restarts ? run_start_at(own_, end) : ir::kZero};
}

Value PrimitiveAssembly::position_of(const Primitive& primitive, Value corner) {
  const PrimitivePattern& pattern = shape_.pattern;
  const Value in_run = b_.udiv(b_.sub(primitive.window, primitive.run_start), pattern.step);
  const Value table =
      b_.select(b_.equal(b_.bit_and(in_run, 1), 0), packed(pattern.even), packed(pattern.odd));
  Value distance = b_.sfield(table, b_.shl(corner, 2), 4);
  const auto is = [&](int8_t kind) { return b_.equal(distance, int32_t{kind}); };
  if (has_corner(pattern, PrimitivePattern::kFanCentre))
    return b_.select(is(PrimitivePattern::kFanCentre), primitive.run_start,
                     b_.add(primitive.window, distance));
  if (has_corner(pattern, PrimitivePattern::kAhead)) {
    distance = b_.select(b_.logical_and(is(PrimitivePattern::kBehind), b_.equal(in_run, 0)), 1, distance);
    distance = b_.select(b_.logical_and(is(PrimitivePattern::kAhead), ends_run(primitive)), 5, distance);
  }
  return b_.add(primitive.window, distance);
}

// Whether the run is too short for another primitive after this one.
Value PrimitiveAssembly::ends_run(const Primitive& primitive) {
  const PrimitivePattern& pattern = shape_.pattern;
  const Value next = b_.add(primitive.window, pattern.window);
  const Value draw_goes_on = b_.uless_equal(pattern.step, excess(b_, word(LaunchWord::Count), next));
  Value ends = b_.logical_not(draw_goes_on);
  for (uint32_t ahead = 0; shape_.restarts && ahead < pattern.step; ++ahead)
    ends = b_.logical_or(ends, restarts_at(b_.add(next, ahead), draw_goes_on));
  return ends;
}

Value PrimitiveAssembly::slot_of(Value number, uint32_t corner) {
  const PrimitivePattern& pattern = shape_.pattern;
  if (corner >= pattern.corners) return ir::kZero;
  if (!shape_.shares_vertices) return b_.add(b_.mul(number, pattern.corners), corner);
  return b_.sub(position_of(primitive(number), b_.constant(corner)), b_.mul(part_, shape_.advance()));
}

Value PrimitiveAssembly::launch() {
  const PrimitivePattern& pattern = shape_.pattern;
  if (shape_.restarts) own_ = read_stretch(first_end_, ends_, get(kRunStart));
  const Value primitives =
      shape_.restarts ? b_.bit_count(own_.ends) : b_.udiv(b_.add(ends_, pattern.step - 1), pattern.step);
  const Value vertices = shape_.shares_vertices
                             ? b_.add(b_.mul(primitives, pattern.step), pattern.window - pattern.step)
                             : b_.mul(primitives, pattern.corners);
  pass_counts(vertices, b_.mul(primitives, shape_.invocations));
  pass_primitive(b_.local_index());
  pass_vertex(b_.local_index(), vertices);
  return b_.not_equal(primitives, 0);
}

void PrimitiveAssembly::pass_counts(Value vertices, Value primitives) {
  const ShaderInfo& shader = lifter_.shader();
  const uint32_t waves = shader.waves_in_group();
  const Value wave = waves == 1 ? ir::kZero : b_.wave_index();
  const auto in_wave = [&](Value count) {
    return b_.umin(excess(b_, count, b_.mul(wave, shader.wave_size)), shader.wave_size);
  };
  // With a geometry half, the group's counts are of all that it could put out. Each wave's stay its inputs'.
  const bool amplifies = state_.launch == Launch::Geometry;
  const Value group_primitives = amplifies ? b_.mul(primitives, state_.amplification) : primitives;
  const Value group_vertices = amplifies ? group_primitives : vertices;
  counts_ = b_.bit_or(group_vertices, b_.shl(group_primitives, ngg::kAllocatedPrimitivesBit));
  const Value in_group = b_.bit_or(b_.shl(group_vertices, 12), b_.shl(group_primitives, 22));
  lifter_.set_scalar(ngg::kGroupInfoSgpr, b_.bit_or(in_group, b_.bit_and(group_, 0xfff)));
  const Value own = b_.bit_or(in_wave(vertices), b_.shl(in_wave(primitives), 8));
  lifter_.set_scalar(ngg::kWaveInfoSgpr, b_.bit_or(own, b_.bit_or(b_.shl(wave, 24), waves << 28)));
}

void PrimitiveAssembly::pass_primitive(Value thread) {
  const Value number = b_.udiv(thread, shape_.invocations);
  if (state_.launch == Launch::Passthrough) {
    Value word = ir::kZero;
    for (uint32_t corner = 0; corner < 3; ++corner)
      word = b_.bit_or(
          word, b_.shl(b_.bit_and(slot_of(number, corner), ngg::kSlotMask), corner * ngg::kSlotStride));
    lifter_.set_vector(0, word);
  } else {
    const auto offset = [&](uint32_t corner) { return b_.mul(slot_of(number, corner), state_.item_size); };
    for (uint32_t pair = 0; 2 * pair < shape_.pattern.corners; ++pair)
      lifter_.set_vector(ngg::kOffsetVgprs[pair],
                         b_.insert_field(offset(2 * pair), offset(2 * pair + 1), 16, 16));
  }
  const Value earlier = shape_.restarts ? get(kEarlierPrimitives) : b_.mul(part_, shape_.primitives);
  lifter_.set_vector(ngg::kPrimitiveIdVgpr, b_.add(earlier, number));
  lifter_.set_vector(ngg::kInvocationVgpr, b_.add(b_.umod(thread, shape_.invocations), repeat_));
}

void PrimitiveAssembly::pass_vertex(Value thread, Value vertices) {
  const Value first = b_.mul(part_, shape_.advance());
  const Value instance = b_.add(instance_, word(LaunchWord::BaseInstance));
  Value index = first;
  if (state_.launch == Launch::Fast) {
    lifter_.set_vector(ngg::kFastInstanceVgpr, instance);
  } else {
    // A prologue that cannot make an empty EXEC runs spare lanes too, so they get a real vertex.
    const Value slot = b_.umin(thread, b_.sub(vertices, 1));
    const uint32_t corners = shape_.pattern.corners;
    const Value position = shape_.shares_vertices
                               ? b_.add(first, slot)
                               : position_of(primitive(b_.udiv(slot, corners)), b_.umod(slot, corners));
    index = index_at(position, ir::kTrue);
  }
  lifter_.set_vector(ngg::kVertexIndexVgpr, b_.add(index, word(LaunchWord::BaseVertex)));
  lifter_.set_vector(ngg::kInstanceIndexVgpr, instance);
}

}  // namespace shaderd
