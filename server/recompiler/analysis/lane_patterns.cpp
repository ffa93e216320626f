#include "recompiler/analysis/lane_patterns.h"

#include <algorithm>
#include <bit>

#include "recompiler/analysis/mask_algebra.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

uint64_t whole_wave(const ir::Function& function) { return LaneValues::first_lanes(function.wave_size()); }

// Whether `word` is a sum with a count of bits for each half of the wave, and `is_right(bits, half)` for
// each.
template <typename IsRight>
bool is_sum_of_counts(const ir::Function& function, Value word, IsRight is_right) {
  const auto counts = [&](Value count, uint32_t half) {
    return function[count].op == Op::BitCount && is_right(function[count].args[0], half);
  };
  if (function.wave_size() == 32) return counts(word, 0);
  const auto [x, y, z, w] = function[word].args;
  return function[word].op == Op::Add && ((counts(x, 0) && counts(y, 1)) || (counts(y, 0) && counts(x, 1)));
}

// As s_ff1 is lifted.
bool is_lowest_lane(const ir::Function& function, Value word, Value mask) {
  const auto is_lowest_in = [&](Value index, uint32_t half) {
    return function[index].op == Op::LowestBit && is_ballot_of(function, function[index].args[0], mask, half);
  };
  if (function.wave_size() == 32) return is_lowest_in(word, 0);
  const ir::Inst& least = function[word];
  const ir::Inst& upper = function[least.args[1]];
  return least.op == Op::UMin && is_lowest_in(least.args[0], 0) && upper.op == Op::Or &&
         is_lowest_in(upper.args[0], 1) && function.constant_of(upper.args[1]) == 32U;
}

// Runs arithmetic on the lane's number, and on that of the lowest lane of `mask`.
LaneValues evaluate(const ir::Function& function, Value value, Value mask = {}, uint32_t lowest = 0,
                    int depth = budget::kPatternDepth) {
  const ir::Inst& inst = function[value];
  if (mask && is_lowest_lane(function, value, mask)) return LaneValues::of(whole_wave(function), lowest);
  std::array<LaneValues, 4> operands;
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    if (depth == 0 || (operands[i] = evaluate(function, inst.args[i], mask, lowest, depth - 1)).known == 0)
      return {};
  }
  return evaluate_lanes(inst, {&operands[0], &operands[1], &operands[2], &operands[3]}, whole_wave(function));
}

// The lanes in which a Bool holds, if all are known.
std::optional<uint64_t> lanes_where(const ir::Function& function, Value truth, Value mask = {},
                                    uint32_t lowest = 0) {
  const LaneValues values = evaluate(function, truth, mask, lowest);
  return values.known == whole_wave(function) ? std::optional(values.known_set()) : std::nullopt;
}

}  // namespace

LaneValues LanePatterns::by_lane(Value value) const { return evaluate(function_, value); }

bool LanePatterns::counts_lanes_of(Value word, Value mask) const {
  return is_sum_of_counts(
      function_, word, [&](Value bits, uint32_t half) { return is_ballot_of(function_, bits, mask, half); });
}

// ACO shifts a one by the lowest lane's number.
bool LanePatterns::is_first_lane_of(Value lanes, Value mask) const {
  for (uint32_t lowest = 0; lowest < function_.wave_size(); ++lowest) {
    if (lanes_where(function_, lanes, mask, lowest) != uint64_t{1} << lowest) return false;
  }
  return true;
}

// LLVM tests what v_mbcnt gives.
bool LanePatterns::has_none_below_in(Value lanes, Value mask) const {
  const auto are_bits_below = [&](Value bits, uint32_t half) {
    const ir::Inst& masked = function_[bits];
    if (masked.op != Op::And) return false;
    const auto below = [&](uint32_t lane) {
      return static_cast<uint32_t>(((uint64_t{1} << lane) - 1) >> 32 * half);
    };
    LaneValues kept = evaluate(function_, masked.args[1]);
    kept.meet(LaneValues::of(whole_wave(function_), below));
    return kept.known == whole_wave(function_) && is_ballot_of(function_, masked.args[0], mask, half);
  };
  const ir::Inst& test = function_[lanes];
  return test.op == Op::Equal && test.args[1] == ir::kZero &&
         is_sum_of_counts(function_, test.args[0], are_bits_below);
}

Value LanePatterns::elected_from(Value lanes) const {
  if (std::has_single_bit(lanes_where(function_, lanes).value_or(0))) return ir::kTrue;
  const ir::Inst& both = function_[lanes];
  for (size_t side = 0; both.op == Op::LogicalAnd && side < 2; ++side) {
    const Value mask = both.args[side];
    const Value test = both.args[1 - side];
    if (has_none_below_in(test, mask) || is_first_lane_of(test, mask)) return mask;
  }
  return {};
}

}  // namespace shaderd
