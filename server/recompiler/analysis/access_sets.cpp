#include "recompiler/analysis/access_sets.h"

#include <algorithm>
#include <bit>

#include "common/hash.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// An address as numbers that pick a place, and a context that two accesses must share for those to compare.
struct Address {
  std::array<Value, 4> coordinates;
  Value context;
  uint32_t kind;
  // The first coordinate steps by a unit from each of the access's places to the next.
  uint32_t unit = 1;
  uint32_t places = 1;
};

std::optional<Address> address_of(const ir::Function& function, const ir::Inst& access) {
  const auto& parts = function[access.args[2]].args;
  if (access.op == Op::ImageLoad || access.op == Op::ImageStore) {
    const auto detail = ir::ImageAccess::from(access.imm);
    if (detail.texels() != 1) return std::nullopt;
    const Value level = function[parts[1]].args[3];
    return Address{function[parts[0]].args, level, static_cast<uint32_t>(detail.shape())};
  }
  const auto detail = ir::Access::from(access.imm);
  if (!ir::is_access(access.op) || ir::direction_of(access.op) == ir::Direction::Atomic ||
      detail.conversion != ir::Conversion::None)
    return std::nullopt;
  // An address loses the bits below its unit, so with an unknown base only accesses of one unit compare.
  const uint32_t unit = std::min(detail.bytes, 4U);
  if (is_in_lds(function, access)) return Address{{access.args[2]}, ir::kZero, unit, unit, detail.dwords()};
  if (function[access.args[1]].op != Op::Resource || parts[0] != ir::kZero) return std::nullopt;
  return Address{{parts[1]}, parts[2], unit, unit, detail.dwords()};
}

}  // namespace

AccessSets::AccessSets(const ir::Function& function, const ShaderInfo& shader) : function_(function) {
  for (uint32_t wave = 0; wave < shader.waves_in_group(); ++wave)
    waves_.emplace_back(function, shader.compute, wave);
}

std::optional<uint64_t> AccessSets::find_touches(const ir::Inst& access) {
  const auto address = address_of(function_, access);
  if (!address) return std::nullopt;
  touches_.clear();
  const Value lanes = access.args[0];
  uint64_t base = hash_step(access.args[1].id, address->kind);
  for (uint32_t number = 0; number < waves_.size(); ++number) {
    LaneOffsets& wave = waves_[number];
    const BaseAndOffsets& mask = wave.of(lanes, ir::kTrue, steps_);
    const uint64_t all = LaneValues::first_lanes(function_.wave_size());
    const uint64_t active = all & ~(mask.base == 0 ? mask.offsets.known_clear() : 0);

    const BaseAndOffsets& context = wave.of(address->context, lanes, steps_);
    const auto common = context.offsets.common_to(all);
    if (!common) return std::nullopt;
    base = hash_step(hash_step(base, context.base), *common);
    std::array<const LaneValues*, 4> offsets{};
    for (size_t axis = 0; axis < offsets.size() && address->coordinates[axis]; ++axis) {
      const BaseAndOffsets& coordinate = wave.of(address->coordinates[axis], lanes, steps_);
      if ((active & ~coordinate.offsets.known) != 0) return std::nullopt;
      base = hash_step(base, coordinate.base);
      offsets[axis] = &coordinate.offsets;
    }

    steps_ -= static_cast<int>(budget::kStepsPerPlace * address->places);
    for (uint64_t rest = active; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<uint32_t>(std::countr_zero(rest));
      const uint32_t first = offsets[0]->words[lane];
      if (first % address->unit != 0) return std::nullopt;
      uint64_t row = hash_step(0, number);
      for (size_t axis = 1; axis < offsets.size() && offsets[axis]; ++axis)
        row = hash_step(row, offsets[axis]->words[lane]);
      for (uint32_t n = 0; n < address->places; ++n)
        touches_.push_back({hash_step(row, first + n * address->unit), lane});
    }
  }
  return base;
}

LaneAccesses& AccessSets::accesses_to(uint32_t set, uint64_t place) {
  uint32_t& number = numbers_[hash_step(place, set)];
  if (number == 0) {
    number = static_cast<uint32_t>(accesses_.size());
    accesses_.push_back({});
  }
  return accesses_[number];
}

Record AccessSets::add(const ir::Inst& access) {
  const auto base = steps_ < 0 ? std::nullopt : find_touches(access);
  if (!base) return kSharedRecord;
  const bool writes = access.is(ir::kEffect);
  uint32_t& set = open_sets_[*base];
  const auto races = [&](Touch touch) { return accesses_to(set, touch.place).race_with(touch.lane, writes); };
  if (set == 0 || std::ranges::any_of(touches_, races)) set = ++sets_;
  for (const Touch touch : touches_) {
    LaneAccesses& earlier = accesses_to(set, touch.place);
    if (earlier.race_with(touch.lane, writes)) return kSharedRecord;
    earlier.add(touch.lane, writes);
  }
  return {access.args[1], set, true};
}

}  // namespace shaderd
