#include "recompiler/ir/range.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "recompiler/ir/evaluate.h"
#include "recompiler/support/budget.h"

namespace shaderd::ir {
namespace {

Range bits_up_to(uint32_t width) { return {0, (int64_t{1} << std::min(width, 32U)) - 1}; }
Range either(Range x, Range y) { return {std::min(x.low, y.low), std::max(x.high, y.high)}; }
Range lesser(Range x, Range y) { return {std::min(x.low, y.low), std::min(x.high, y.high)}; }
Range greater(Range x, Range y) { return {std::max(x.low, y.low), std::max(x.high, y.high)}; }
Range shifted_right(Range x, uint32_t count) { return {x.low >> count, x.high >> count}; }

// Of the two ways to read the words, the one that says more, or else the one with small numbers.
Range narrowest(Range range) {
  const Range as_signed = range.as_signed();
  return as_signed.high - as_signed.low == Range::kWords - 1 ? range.as_unsigned() : as_signed;
}

Range one_of(Range x, Range y) {
  const Range as_signed = either(x.as_signed(), y.as_signed());
  const Range as_unsigned = either(x.as_unsigned(), y.as_unsigned());
  return as_signed.high - as_signed.low < as_unsigned.high - as_unsigned.low ? as_signed : as_unsigned;
}

// One factor is signed, so that the corners fit in 64 bits.
Range product(Range x, Range y) {
  x = narrowest(x);
  y = y.as_signed();
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return std::max(high, -low) < Range::kWords ? Range{low, high} : Range{};
}

Range range_of_input(const Function& function, const Inst& inst, const LastThread& last) {
  switch (inst.op) {
  case Op::Constant: return {inst.imm, inst.imm};
  case Op::LaneId: return {0, function.wave_size() - 1};
  case Op::LocalId: return {0, last.id[inst.imm]};
  case Op::LocalIndex: return {0, last.index};
  case Op::WaveIndex: return {0, last.index / function.wave_size()};
  default: return {};
  }
}

// `operand` gives the range of the operand at an index.
template <typename Operand>
Range range_of_result(const Function& function, const Inst& inst, Operand operand) {
  const auto as_unsigned = [&](int index) { return operand(index).as_unsigned(); };
  const auto as_signed = [&](int index) { return operand(index).as_signed(); };
  const auto most = [&](int index) { return operand(index).upper_bound(); };
  const Inst& second = function[inst.args[1]];
  const bool by_count = second.op == Op::Constant && second.imm < 32;
  switch (inst.op) {
  case Op::Copy:
  case Op::ReadFirstLane: return operand(0);
  case Op::Select: return one_of(operand(1), operand(2));
  case Op::Add:
  case Op::Sub: {
    const Range x = narrowest(operand(0));
    const Range y = narrowest(operand(1));
    return inst.op == Op::Add ? Range{x.low + y.low, x.high + y.high} : Range{x.low - y.high, x.high - y.low};
  }
  case Op::Mul: return product(operand(0), operand(1));
  case Op::UMulHigh: return {0, static_cast<int64_t>(uint64_t{most(0)} * most(1) >> 32)};
  case Op::UDiv: return {0, most(0) / std::max<int64_t>(as_unsigned(1).low, 1)};
  case Op::UMod: return {0, std::min(most(0), most(1) - 1)};
  case Op::ShiftLeft: return by_count ? product(operand(0), {1U << second.imm, 1U << second.imm}) : Range{};
  case Op::ShiftRight:
    return by_count ? shifted_right(as_unsigned(0), second.imm) : most(1) < 32 ? Range{0, most(0)} : Range{};
  case Op::ShiftSigned: return by_count ? shifted_right(as_signed(0), second.imm) : Range{};
  case Op::And: return {0, std::min(most(0), most(1))};
  case Op::Or:
  case Op::Xor: return bits_up_to(std::bit_width(most(0) | most(1)));
  case Op::UField:
    return {0, std::min(by_count ? most(0) >> second.imm : ~0U, bits_up_to(most(2)).upper_bound())};
  case Op::SField:
    return most(2) < 32 ? Range{-(int64_t{1} << most(2) >> 1), int64_t{1} << most(2) >> 1} : Range{};
  case Op::UMin: return lesser(as_unsigned(0), as_unsigned(1));
  case Op::UMax: return greater(as_unsigned(0), as_unsigned(1));
  case Op::SMin: return lesser(as_signed(0), as_signed(1));
  case Op::SMax: return greater(as_signed(0), as_signed(1));
  case Op::BitCount: return {0, 32};
  default: return {};
  }
}

Range nearby_range(const Function& function, Value value, int depth) {
  const Inst& inst = function[value];
  if (inst.is(kInput)) return range_of_input(function, inst, {});
  if (depth == 0) return {};
  return range_of_result(function, inst,
                         [&](int index) { return nearby_range(function, inst.args[index], depth - 1); });
}

Range in_lane(const Function& function, uint32_t lane, Value value, int& steps) {
  const Inst& inst = function[value];
  if (inst.op == Op::LaneId) return {lane, lane};
  if (inst.is(kInput)) return range_of_input(function, inst, {});
  if (inst.op == Op::Phi || inst.is(kAcrossLanes | kReads) || --steps < 0) return {};
  std::array<Range, 4> operands;
  std::array<uint32_t, 4> words{};
  bool is_known = true;
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    operands[i] = in_lane(function, lane, inst.args[i], steps);
    words[i] = static_cast<uint32_t>(operands[i].low);
    is_known &= operands[i].low == operands[i].high;
  }
  if (const auto word = is_known ? evaluate(inst.op, words) : std::nullopt) return {*word, *word};
  return range_of_result(function, inst, [&](int index) { return operands[index]; });
}

}  // namespace

Range Range::within(Range other) const {
  const Range narrower = other.high - other.low < high - low ? other : *this;
  if (is_everything() || other.is_everything()) return narrower;
  other = other.reaching(low);
  // They may not meet at all, or meet at both ends.
  if (other.low > high || other.low + kWords <= high) return narrower;
  return {std::max(low, other.low), std::min(high, other.high)};
}

uint32_t upper_bound(const Function& function, Value value, int depth) {
  return nearby_range(function, value, depth).upper_bound();
}

Range Ranges::of(Value value, int depth) {
  const Inst& inst = function_[value];
  if (inst.is(kInput)) return range_of_input(function_, inst, last_);
  if (value.id >= known_.size()) known_.resize(function_.size());
  if (!known_[value.id] && depth != 0) {
    const auto operand = [&](int index) { return of(inst.args[index], depth - 1); };
    const Range found = inst.op == Op::Phi        ? of_phi(value, depth)
                        : inst.op == Op::ReadLane ? of_lane_read(inst, depth)
                                                  : range_of_result(function_, inst, operand);
    known_[value.id] = found;
  }
  return known_[value.id].value_or(Range{});
}

void Ranges::know(Value value, Range range) {
  if (value.id >= known_.size()) known_.resize(function_.size());
  known_[value.id] = range;
}

Range Ranges::under(std::span<const Bound> bounds, Value value) {
  int steps = bounds.empty() ? 0 : budget::kBoundSteps;
  return under(bounds, value, steps);
}

Range Ranges::under(std::span<const Bound> bounds, Value value, int& steps) {
  const Inst& inst = function_[value];
  Range range = of(value);
  if (inst.op != Op::Constant && --steps > 0 && inst.op != Op::ReadFirstLane) {
    const auto operand = [&](int index) { return under(bounds, inst.args[index], steps); };
    range = range.within(range_of_result(function_, inst, operand));
  }
  for (const Bound& bound : bounds) {
    if (bound.word == value) range = range.within(bound.range);
  }
  return range;
}

// Waves scan their group's counts in their first lanes, by arithmetic on the lane's number.
Range Ranges::of_lane_read(const Inst& read, int depth) {
  const auto lane = function_.constant_of(read.args[1]);
  int steps = budget::kLaneReadSteps;
  const Range in_any = of(read.args[0], depth - 1);
  return lane ? in_any.within(in_lane(function_, *lane % function_.wave_size(), read.args[0], steps))
              : in_any;
}

Range Ranges::of_phi(Value phi, int depth) {
  const BlockId block = function_[phi].block;
  // What a back edge brings may not have been made yet.
  for (const Graph::Edge edge : function_.graph().predecessors(block)) {
    if (edge.from >= block) return {};
  }
  std::optional<Range> all;
  for (const Value operand : function_.incoming(phi)) {
    if (!operand) continue;
    const Range one = of(operand, depth - 1);
    all = one_of(all.value_or(one), one);
  }
  return all.value_or(Range{});
}

uint32_t low_bits_kept(const Function& function, const Inst& inst) {
  if (inst.op == Op::SField && inst.args[1] == kZero) return function.constant_of(inst.args[2]).value_or(0);
  const uint32_t mask = inst.op == Op::And ? function.constant_of(inst.args[1]).value_or(0) : 0;
  return std::has_single_bit(mask + 1) ? std::countr_one(mask) : 0;
}

uint32_t factor_of(const Function& function, Value value, int depth) {
  const Inst& inst = function[value];
  if (inst.op == Op::Constant) return inst.imm;
  if (depth == 0) return 1;
  const auto factor = [&](int operand) { return factor_of(function, inst.args[operand], depth - 1); };
  if (inst.op == Op::Add) return std::gcd(factor(0), factor(1));
  if (!function.is_constant(inst.args[1])) return 1;
  if (inst.op == Op::ShiftLeft) return 1U << (factor(1) & 31);
  return inst.op == Op::Mul ? factor(1) : 1;
}

}  // namespace shaderd::ir
