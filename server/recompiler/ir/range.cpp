#include "recompiler/ir/range.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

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

// No operation here gives fewer zeros than its operands all have, so a phi may assume the most of itself.
class LowBits {
 public:
  LowBits(const Function& function, Value lanes, uint32_t most)
      : function_(function), lanes_(lanes), most_(most) {}

  uint32_t zeros(Value value) {
    const Inst& inst = function_[value];
    if (inst.op == Op::Constant) return std::min<uint32_t>(std::countr_zero(inst.imm), most_);
    if (--steps_ < 0) return 0;
    const auto operand = [&](int index) { return zeros(inst.args[index]); };
    switch (inst.op) {
    case Op::Copy: return operand(0);
    case Op::ReadLane:
    case Op::ReadFirstLane: return in_all_lanes(std::span(inst.args).first(1));
    case Op::Select: return inst.args[0] == lanes_ ? operand(1) : least(std::span(inst.args).subspan(1));
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::UMin: return least(inst.args);
    case Op::And: {
      const uint32_t second = operand(1);
      return second == most_ ? most_ : std::max(operand(0), second);
    }
    case Op::Mul: return scaled(inst.args[0], operand(1));
    case Op::ShiftLeft: return scaled(inst.args[0], function_.constant_of(inst.args[1]).value_or(0));
    case Op::Phi: return of_phi(value);
    default: return 0;
    }
  }

 private:
  uint32_t least(std::span<const Value> values) {
    uint32_t found = most_;
    for (const Value value : values) {
      if (value && found != 0) found = std::min(found, zeros(value));
    }
    return found;
  }

  uint32_t scaled(Value value, uint32_t more) {
    return more >= most_ ? most_ : std::min(zeros(value) + more, most_);
  }

  uint32_t in_all_lanes(std::span<const Value> values) {
    const Value outer = std::exchange(lanes_, kTrue);
    const uint32_t found = least(values);
    lanes_ = outer;
    return found;
  }

  // On an earlier trip the same mask may have held other lanes.
  uint32_t of_phi(Value phi) {
    if (std::ranges::count(open_, phi) != 0) return most_;
    open_.push_back(phi);
    const uint32_t found = in_all_lanes(function_.incoming(phi));
    open_.pop_back();
    return found;
  }

  const Function& function_;
  Value lanes_;
  uint32_t most_;
  int steps_ = budget::kAlignmentSteps;
  Vector<Value> open_;
};

}  // namespace

uint32_t zero_low_bits(const Function& function, Value value, Value lanes, uint32_t most) {
  return LowBits(function, lanes, most).zeros(value);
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
    const Range found = inst.op == Op::Phi ? of_phi(value, depth) : range_of_result(function_, inst, operand);
    known_[value.id] = found;
  }
  return known_[value.id].value_or(Range{});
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
