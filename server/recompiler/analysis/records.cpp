#include "recompiler/analysis/records.h"

#include <numeric>

#include "common/hash.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

std::array<Value, 4> coordinates_of(const ir::Function& function, const ir::Inst& access) {
  const ir::Inst& address = function[access.args[2]];
  if (access.is(ir::kImage)) return function[address.args[0]].args;
  return address.op == Op::Vector ? address.args : std::array<Value, 4>{access.args[2]};
}

// The most that it can reach.
uint32_t bytes_of(const ir::Inst& access) {
  const auto detail = ir::Access::from(access.imm);
  return detail.conversion == ir::Conversion::None ? detail.bytes : 16;
}

OwnPlaces both(OwnPlaces x, OwnPlaces y) { return {x.axes | y.axes, x.name + y.name}; }

}  // namespace

OwnPlaces Records::places_of(const ir::Inst& access, StrideFinder::SmallTerms small) {
  const auto parts = coordinates_of(function_, access);
  const auto part = [&](size_t n) { return strides_.of(parts[n], access.args[0], small); };
  if (access.is(ir::kImage)) {
    if (ir::ImageAccess::from(access.imm).texels() != 1) return {};
    OwnPlaces places;
    for (size_t n = 0; n < parts.size() && parts[n]; ++n) {
      const OwnPlaces along = strides_.places_of(part(n), 1);
      if (along.axes != 0) places = both(places, {along.axes, hash_step(along.name, n)});
    }
    return places;
  }
  const uint32_t bytes = bytes_of(access);
  if (!parts[2]) return strides_.places_of(part(0), bytes);

  // A lane that has a record of a buffer to itself has all its fields.
  const ThreadStrides index = part(0);
  const ThreadStrides scalar_offset = part(2);
  if (!index.is_fixed() && !(indices_part_ && scalar_offset.is_fixed())) return {};
  const OwnPlaces places = index.is_fixed() ? strides_.places_of(part(1).plus(scalar_offset), bytes)
                                            : strides_.places_of(index, 1);
  return {places.axes,
          index.is_fixed() ? places.name + index.name() : hash_step(places.name, scalar_offset.name())};
}

Footprint Records::footprint_of(const ir::Inst& access) {
  if (!ir::is_access(access.op)) return kAnywhere;
  const auto parts = coordinates_of(function_, access);
  const auto part = [&](size_t n) { return strides_.of(parts[n], access.args[0]); };
  const bool is_indexed = parts[2] && parts[0] != ir::kZero;
  const ThreadStrides byte = is_indexed ? part(1) : parts[2] ? part(1).plus(part(2)) : part(0);
  if (is_indexed && !(indices_part_ && byte.is_fixed() && part(2).is_fixed())) return kAnywhere;

  uint32_t stride = byte.factor_of_variation();
  const uint32_t unit = std::gcd(stride, 4U);
  if (stride == 0 || stride > 64 * unit) stride = std::gcd(stride, 64 * unit);
  if (byte.constant >> 16 != 0) return kAnywhere;
  const uint64_t base = byte.factor_of_base % stride == 0 ? 0 : byte.base;
  // The stride of an index is unknown, so a scalar offset may reach any field of another record.
  const uint64_t start = is_indexed ? hash_step(base, part(2).name() + 1) : base;
  Footprint footprint{hash_step(start, access.args[1].id), stride, 0};
  for (uint32_t n = byte.constant / unit; unit * n < byte.constant + bytes_of(access); ++n)
    footprint.parts |= uint64_t{1} << n % (stride / unit);
  return footprint;
}

// Only a quad's pixels are sure to share a wave. The host runs those together too, and keeps a write behind
// an earlier access to the same address.
Record Records::of_pixel(const ir::Inst& access) {
  if (function_.graph()[access.block].loop != kNoBlock) return kSharedRecord;
  Record record{access.args[1]};
  bool varies = false;
  for (const Value part : coordinates_of(function_, access)) {
    if (!part) continue;
    varies |= !strides_.of(part, access.args[0]).is_fixed();
    record.address = hash_step(record.address, seen_by(function_, access.args[0], part).id);
  }
  return varies ? record : kSharedRecord;
}

Record Records::of(const ir::Inst& access) {
  if (access.op == Op::ImageSample) return kSharedRecord;
  if (shader_.stage == Stage::Pixel) return of_pixel(access);
  if (shader_.stage != Stage::Compute) return kSharedRecord;
  // A small term may index the lane's own record, or else be part of what finds that record.
  for (const auto small : {StrideFinder::SmallTerms::Bound, StrideFinder::SmallTerms::Parts}) {
    const OwnPlaces places = places_of(access, small);
    if (strides_.tell_all_lanes_apart(places.axes)) return {access.args[1], places.name, true};
  }
  return kSharedRecord;
}

// What the equalities in a mask say of its lanes.
OwnPlaces Records::pinned_by(Literal mask, Value lanes, int depth) {
  const ir::Inst& inst = function_[mask.root()];
  const auto operand = [&](int index) { return Literal(inst.args[index]).flipped_if(mask.negated()); };
  if (depth == 0) return {};
  if (inst.op == Op::LogicalNot) return pinned_by(~operand(0), lanes, depth - 1);
  if (inst.op == (mask.negated() ? Op::NotEqual : Op::Equal))
    return pinned_by_equality(inst.args[0], inst.args[1], lanes, depth - 1);
  if (inst.op != (mask.negated() ? Op::LogicalOr : Op::LogicalAnd)) return {};
  return both(pinned_by(operand(0), lanes, depth - 1), pinned_by(operand(1), lanes, depth - 1));
}

OwnPlaces Records::pinned_by_equality(Value x, Value y, Value lanes, int depth) {
  const ir::Inst& joined = function_[seen_by(function_, lanes, x)];
  if (joined.op == Op::Or && y == ir::kZero && depth != 0) {
    return both(pinned_by_equality(joined.args[0], y, lanes, depth - 1),
                pinned_by_equality(joined.args[1], y, lanes, depth - 1));
  }
  return strides_.places_of(strides_.of(x, lanes).plus(strides_.of(y, lanes).times(~0U)), 1);
}

Record Records::of_lone_lane(const ir::Inst& access) {
  if (shader_.stage != Stage::Compute) return kSharedRecord;
  const OwnPlaces pinned = pinned_by(Literal(access.args[0]), access.args[0], budget::kAddressDepth);
  return strides_.tell_all_lanes_apart(pinned.axes) ? Record{ir::kZero, pinned.name, true} : kSharedRecord;
}

}  // namespace shaderd
