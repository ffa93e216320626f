#include "recompiler/plan/key_range.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "recompiler/analysis/bounds.h"
#include "recompiler/analysis/mask_algebra.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

KeyRange multiples(uint32_t stride, uint32_t maximum) {
  return {kZeroTerm, stride, uint64_t{maximum} / stride + 1};
}

uint32_t lowest_bit(uint32_t bits) { return bits == 0 ? 1U << 31 : bits & (0 - bits); }

// The distance from the first value to the last, or kAny.
uint64_t span_of(const KeyRange& range) { return std::min((range.count - 1) * range.stride, KeyRange::kAny); }

KeyRange spanning(Term first, uint32_t stride, uint64_t span) {
  if (stride == 0) return {first, 0, 1};
  return {first, stride, span >= KeyRange::kAny - 1 ? KeyRange::kAny : span / stride + 1};
}

bool contains(const Vector<Value>& values, Value value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

}  // namespace

KeyRange KeyRanges::range_of(Value key, Value lanes) {
  if (function_[key].type == ir::Type::Bool) return multiples(1, 1);
  lanes_ = lanes;
  steps_left_ = budget::kKeyRangeSteps;
  return range(key);
}

Value KeyRanges::in_lanes(Value value, Value lanes) {
  lanes_ = lanes;
  steps_left_ = budget::kKeyRangeSteps;
  return peel(value);
}

Value KeyRanges::peel(Value value) {
  // A waterfall loop may load into the register of its key.
  if (lanes_ && is_written_only_on_leaving(function_, lanes_, value)) value = function_.incoming(value)[0];
  while (lanes_ && function_[value].op == Op::Select && spend() &&
         implies(function_, Literal(lanes_), Literal(function_[value].args[0])))
    value = function_[value].args[1];
  return value;
}

uint32_t KeyRanges::maximum_of(const KeyRange& range) const {
  const auto first = terms_.constant_of(range.first);
  return first ? static_cast<uint32_t>(std::min<uint64_t>(*first + span_of(range), ~0U)) : ~0U;
}

// A power of two that divides every value.
uint32_t KeyRanges::alignment_of(const KeyRange& range) const {
  return lowest_bit(terms_.constant_of(range.first).value_or(1) | range.stride);
}

KeyRange KeyRanges::at_most(const KeyRange& range, uint32_t maximum) const {
  if (maximum_of(range) <= maximum) return range;
  const bool keeps_stride = range.first == kZeroTerm && range.stride != 0;
  return multiples(keeps_stride ? range.stride : alignment_of(range), maximum);
}

KeyRange KeyRanges::either(const KeyRange& x, const KeyRange& y) {
  const uint32_t stride = std::gcd(x.stride, y.stride);
  if (x.first == y.first) return spanning(x.first, stride, std::max(span_of(x), span_of(y)));
  const auto x_first = terms_.constant_of(x.first);
  const auto y_first = terms_.constant_of(y.first);
  if (!x_first || !y_first) return {};
  if (*x_first > *y_first) return either(y, x);
  const uint32_t gap = *y_first - *x_first;
  return spanning(x.first, std::gcd(stride, gap), std::max(span_of(x), gap + span_of(y)));
}

void KeyRanges::collect(Value value, uint32_t factor, Sum& sum) {
  value = peel(value);
  if (!evaluability_.is_dynamic(value)) {
    const Term scaled = terms_.apply(PlanOp::Mul, evaluability_.term_of(value), terms_.constant(factor));
    sum.known = terms_.apply(PlanOp::Add, sum.known, scaled);
    return;
  }
  const ir::Inst& inst = function_[value];
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  const auto by = function_.constant_of(y ? peel(y) : y);
  switch (spend() ? inst.op : Op::None) {
  case Op::Add:
  case Op::Sub: collect(x, factor, sum); return collect(y, inst.op == Op::Add ? factor : 0 - factor, sum);
  case Op::Mul:
    if (by) return collect(x, factor * *by, sum);
    break;
  case Op::ShiftLeft:
    if (by) return collect(x, factor << (*by & 31), sum);
    break;
  // The operands of 24-bit multiplications, where they are known to fit.
  case Op::And:
    if (by == 0xffffffU && maximum_of(range(x)) <= *by) return collect(x, factor, sum);
    break;
  case Op::SField:
    if (by == 0U && function_.constant_of(inst.args[2]) == 24U && maximum_of(range(x)) < 1U << 23)
      return collect(x, factor, sum);
    break;
  default: break;
  }
  const auto same =
      std::find_if(sum.addends.begin(), sum.addends.end(), [&](const Addend& a) { return a.value == value; });
  if (same == sum.addends.end()) return sum.addends.push_back({value, factor});
  same->factor += factor;
}

// k * x - k * d * (x / d) is k times a remainder.
bool KeyRanges::try_remainder(Sum& sum, size_t quotient, Value dividend, uint64_t divisor) {
  const uint32_t multiple = 0 - sum.addends[quotient].factor;
  if (divisor == 0 || multiple % divisor != 0) return false;
  const auto factor = static_cast<uint32_t>(multiple / divisor);
  Sum rest = sum;
  rest.addends[quotient] = {{}, factor, static_cast<uint32_t>(divisor)};
  collect(dividend, 0 - factor, rest);
  if (rest.addends.size() > sum.addends.size()) return false;
  sum = rest;
  return true;
}

void KeyRanges::find_remainders(Sum& sum) {
  for (size_t i = 0; i < sum.addends.size(); ++i) {
    const ir::Inst* quotient = &function_[sum.addends[i].value];
    uint32_t shift = 0;
    if (quotient->op == Op::ShiftRight && function_.constant_of(quotient->args[1])) {
      shift = *function_.constant_of(quotient->args[1]) & 31;
      if (try_remainder(sum, i, quotient->args[0], uint64_t{1} << shift)) continue;
      quotient = &function_[peel(quotient->args[0])];
    }
    const uint32_t magic =
        quotient->op == Op::UMulHigh ? function_.constant_of(quotient->args[1]).value_or(0) : 0;
    if (magic == 0) continue;
    // Multiplying by a rounded-up reciprocal divides exactly while the error stays below one.
    const Value dividend = peel(quotient->args[0]);
    const uint64_t one = uint64_t{1} << (32 + shift);
    const uint64_t divisor = (one + magic - 1) / magic;
    if ((divisor * magic - one) * maximum_of(range(dividend)) >= one) continue;
    if (try_remainder(sum, i, dividend, divisor)) continue;
    // An even divisor may have had its twos shifted out of the dividend first.
    if (const ir::Inst& halved = function_[dividend];
        halved.op == Op::ShiftRight && function_.constant_of(halved.args[1]))
      try_remainder(sum, i, halved.args[0], divisor << (*function_.constant_of(halved.args[1]) & 31));
  }
}

KeyRange KeyRanges::range(Value value) {
  Sum sum;
  collect(value, 1, sum);
  find_remainders(sum);
  KeyRange total{sum.known, 0, 1};
  for (const auto& [addend, factor, modulus] : sum.addends) {
    if (factor == 0) continue;
    const KeyRange part = modulus != 0 ? multiples(1, modulus - 1) : range_of_addend(addend);
    Term first = terms_.apply(PlanOp::Mul, part.first, terms_.constant(factor));
    const bool descends = static_cast<int32_t>(factor) < 0;
    const uint64_t stride = uint64_t{part.stride} * (descends ? 0 - factor : factor);
    if (stride >= KeyRange::kAny || (descends && part.count == KeyRange::kAny)) return {};
    const uint64_t span = span_of({first, static_cast<uint32_t>(stride), part.count});
    if (descends) first = terms_.apply(PlanOp::Add, first, terms_.constant(0 - (part.count - 1) * stride));
    const Term limit = total.stride == 0 && !descends ? part.limit : kZeroTerm;
    total = spanning(terms_.apply(PlanOp::Add, total.first, first),
                     std::gcd(total.stride, static_cast<uint32_t>(stride)), span_of(total) + span);
    total.limit = limit;
  }
  return total;
}

KeyRange KeyRanges::range_of_addend(Value value) {
  const ir::Inst& inst = function_[value];
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  const auto by = function_.constant_of(y);
  switch (spend() ? inst.op : Op::None) {
  case Op::ReadFirstLane: {
    const Value outer = std::exchange(lanes_, y);
    const KeyRange inner = range(x);
    lanes_ = outer;
    return inner;
  }
  case Op::And: {
    const KeyRange left = range(x);
    const KeyRange right = range(y);
    const uint32_t maximum = std::min(maximum_of(left), maximum_of(right));
    KeyRange masked = multiples(std::max(alignment_of(left), alignment_of(right)), maximum);
    if (!by && !evaluability_.is_dynamic(y))
      masked.limit = terms_.apply(PlanOp::Add, evaluability_.term_of(y), kOneTerm);
    return masked;
  }
  case Op::Or:
  case Op::Xor: {
    const KeyRange left = range(x);
    const KeyRange right = range(y);
    // Fields that do not overlap add up.
    if (maximum_of(left) < alignment_of(right) || maximum_of(right) < alignment_of(left)) {
      return spanning(terms_.apply(PlanOp::Add, left.first, right.first), std::gcd(left.stride, right.stride),
                      span_of(left) + span_of(right));
    }
    const auto all_bits = (uint64_t{1} << std::bit_width(maximum_of(left) | maximum_of(right))) - 1;
    return multiples(std::min(alignment_of(left), alignment_of(right)), static_cast<uint32_t>(all_bits));
  }
  case Op::ShiftRight:
    if (by) return multiples(1, maximum_of(range(x)) >> (*by & 31));
    break;
  case Op::UMulHigh: return multiples(1, uint64_t{maximum_of(range(x))} * maximum_of(range(y)) >> 32);
  case Op::UMod:
    if (by.value_or(0) != 0) return multiples(1, *by - 1);
    break;
  case Op::UMin:
  case Op::SMin: return range_of_minimum(inst);
  case Op::UMax: return either(range(x), range(y));
  case Op::SMax:
    // A clamp from below, of a value that may have been clamped from above.
    if (by && *by < 1U << 31) {
      const ir::Inst& inner = function_[peel(x)];
      const uint32_t top = inner.op == Op::SMin ? function_.constant_of(inner.args[1]).value_or(~0U) : ~0U;
      return multiples(1, std::max(*by, std::min({top, maximum_of(range(x)), ~0U >> 1})));
    }
    break;
  case Op::Select: return range_of_select(inst);
  case Op::Phi: return range_of_phi(value);
  default: break;
  }
  return multiples(1, ir::upper_bound(function_, value));
}

KeyRange KeyRanges::range_of_minimum(const ir::Inst& inst) {
  const bool swapped = evaluability_.is_dynamic(inst.args[1]);
  const KeyRange value = range(inst.args[swapped ? 1 : 0]);
  const KeyRange bound = range(inst.args[swapped ? 0 : 1]);
  if (inst.op == Op::SMin && std::max(maximum_of(value), maximum_of(bound)) >= 1U << 31) return {};
  if (const auto top = terms_.constant_of(bound.first); top && bound.stride == 0)
    return *top >= maximum_of(value) ? value : either(at_most(value, *top), bound);
  KeyRange clamped = multiples(1, std::min(maximum_of(value), maximum_of(bound)));
  if (bound.stride == 0) clamped.limit = terms_.apply(PlanOp::Add, bound.first, kOneTerm);
  return clamped;
}

// `x < c ? x : y` is a clamp too.
KeyRange KeyRanges::range_of_select(const ir::Inst& inst) {
  std::array arms{range(inst.args[1]), range(inst.args[2])};
  const ir::Inst* test = &function_[inst.args[0]];
  if (test->op == Op::LogicalAnd && lanes_) {
    for (const int side : {0, 1}) {
      if (test->op == Op::LogicalAnd && implies(function_, Literal(lanes_), Literal(test->args[side])))
        test = &function_[test->args[1 - side]];
    }
  }
  if (test->op == Op::ULess || test->op == Op::ULessEqual) {
    for (const int side : {0, 1}) {
      const auto bound = function_.constant_of(test->args[1 - side]);
      if (bound && peel(test->args[side]) == peel(inst.args[1 + side]))
        arms[side] = at_most(arms[side], *bound);
    }
  }
  return either(arms[0], arms[1]);
}

KeyRange KeyRanges::range_of_phi(Value phi) {
  if (contains(open_phis_, phi)) return {};
  open_phis_.push_back(phi);
  const auto edges = function_.graph().predecessors(function_[phi].block);
  std::optional<KeyRange> all;
  for (size_t slot = 0; slot < edges.size() && steps_left_ != 0; ++slot) {
    if (!function_.incoming(phi)[slot]) continue;
    const Value operand = peel(function_.incoming(phi)[slot]);
    if (operand == phi) continue;
    // Edges that close the loop come last, so `all` is where a counter starts.
    const ir::Inst& sum = function_[operand];
    const auto step = all && sum.op == Op::Add && peel(sum.args[0]) == phi
                          ? function_.constant_of(sum.args[1])
                          : std::nullopt;
    if (!step) {
      const KeyRange part = range(operand);
      all = all ? either(*all, part) : part;
    } else if (static_cast<int32_t>(*step) > 0) {
      const ir::Range counted = range_of_counter(function_, ranges_, phi);
      all = spanning(all->first, std::gcd(all->stride, *step), counted.high - counted.low);
    } else {
      // A key below zero would lie before its table.
      const auto first = terms_.constant_of(all->first);
      all = first ? multiples(std::gcd(std::gcd(*first, all->stride), 0 - *step), maximum_of(*all))
                  : KeyRange{};
    }
  }
  open_phis_.pop_back();
  return all && steps_left_ != 0 ? *all : KeyRange{};
}

}  // namespace shaderd
