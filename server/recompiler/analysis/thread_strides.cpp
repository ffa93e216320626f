#include "recompiler/analysis/thread_strides.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/hash.h"
#include "recompiler/analysis/alignment.h"
#include "recompiler/analysis/bounds.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {

using ir::Op;
using ir::Value;

namespace {

constexpr uint32_t kMostZeroBits = 24;
constexpr uint32_t kSmallTerm = 256;

uint32_t magnitude(uint32_t word) { return std::min(word, 0 - word); }

// A divisor that fits a word. Multiples of a hash's factor wrap, so that only its power of two is kept.
uint32_t period_of(uint64_t factor) {
  if (factor == 0) return 0;
  const int zeros = std::countr_zero(factor);
  const auto odd = static_cast<uint32_t>(factor >> zeros <= UINT16_MAX ? factor >> zeros : 1);
  return odd << std::min(zeros, std::countl_zero(odd));
}

uint32_t saturated(uint64_t slack) { return static_cast<uint32_t>(std::min<uint64_t>(slack, UINT32_MAX)); }

bool bounds_its_result(Op op) {
  return op == Op::And || op == Op::UMin || op == Op::UField || op == Op::ShiftRight || op == Op::Select;
}

ThreadStrides unknown_number(uint64_t name) {
  return {.base = hash_step(hash_step(0, name), 0) | 1, .factor_of_base = 1};
}

}  // namespace

uint32_t ThreadStrides::factor_of_variation() const {
  uint32_t factor = slack != 0 ? 1 : period;
  for (const uint32_t stride : strides) factor = std::gcd(factor, period_of(magnitude(stride)));
  return factor;
}

uint64_t ThreadStrides::name() const {
  uint64_t name = hash_step(base, FlatMap::key(constant, period));
  for (const uint32_t stride : strides) name = hash_step(name, stride);
  return name;
}

ThreadStrides ThreadStrides::plus(const ThreadStrides& other) const {
  ThreadStrides sum{{},
                    base + other.base,
                    std::gcd(factor_of_base, other.factor_of_base),
                    constant + other.constant,
                    std::gcd(period, other.period),
                    saturated(uint64_t{slack} + other.slack)};
  std::ranges::transform(strides, other.strides, sum.strides.begin(), std::plus());
  return sum;
}

ThreadStrides ThreadStrides::times(uint32_t factor) const {
  const auto scale = [&](uint64_t divisor) { return period_of(divisor * magnitude(factor)); };
  ThreadStrides scaled{strides,           base * factor, scale(factor_of_base),
                       constant * factor, scale(period), saturated(uint64_t{slack} * factor)};
  for (uint32_t& stride : scaled.strides) stride *= factor;
  return scaled;
}

StrideFinder::StrideFinder(const ir::Function& function, const ShaderInfo& shader) : function_(function) {
  const uint32_t lanes = ids_in_wave_[ThreadStrides::kLane] = shader.wave_size;
  for (uint32_t axis = 0, below = 1; axis < 3 && below % lanes != 0; ++axis) {
    const uint32_t size = shader.compute.group_size[axis];
    if (size > 1) varying_axes_ |= 1 << axis;
    const bool wraps_in_wave = below * size % lanes != 0 && below * size != shader.compute.threads();
    ids_in_wave_[axis] = wraps_in_wave || lanes % below != 0 ? size : std::min(size, lanes / below);
    below *= size;
  }
}

ThreadStrides StrideFinder::of(Value word, Value lanes, SmallTerms small) {
  return of_term(word, lanes, small, budget::kAddressDepth);
}

ThreadStrides StrideFinder::of_term(Value word, Value lanes, SmallTerms small, int depth) {
  word = seen_by(function_, lanes, word);
  const ir::Inst& inst = function_[word];
  if (inst.op == Op::Constant) return {.constant = inst.imm};
  if (inst.op == Op::LocalId && (varying_axes_ >> inst.imm & 1) == 0) return unknown_number(word.id);
  if (inst.op == Op::LocalId || inst.op == Op::LaneId) {
    ThreadStrides id;
    id.strides[inst.op == Op::LaneId ? ThreadStrides::kLane : inst.imm] = 1;
    return id;
  }
  if (small == SmallTerms::Bound) {
    const uint32_t own = bounds_its_result(inst.op) ? ir::upper_bound(function_, word) : UINT32_MAX;
    if (const uint32_t most = std::min(own, bound_by_mask(word, lanes)); most < kSmallTerm)
      return {.slack = most};
  }
  if (depth == 0) return of_unknown(word, lanes);
  if (inst.op == Op::Phi && function_.graph().is_loop_header(inst.block)) {
    const auto incoming = function_.incoming(word);
    uint32_t period = 0;
    int room = budget::kInductionValues;
    for (const Value next : incoming.subspan(1)) period = std::gcd(period, factor_of_steps(word, next, room));
    if (incoming[0] && period != 1)
      return of_term(incoming[0], lanes, small, depth - 1).plus({.period = period});
  }
  const auto computed = of_operation(inst, lanes, small, depth - 1);
  return computed ? *computed : of_unknown(word, lanes);
}

std::optional<ThreadStrides> StrideFinder::of_operation(const ir::Inst& inst, Value lanes, SmallTerms small,
                                                        int depth) {
  if (inst.op == Op::Phi || inst.is(ir::kDivergent | ir::kReads)) return std::nullopt;
  std::array<ThreadStrides, 4> operands;
  uint64_t name = FlatMap::key(static_cast<uint32_t>(inst.op), inst.imm);
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    operands[i] = of_term(inst.args[i], lanes, small, depth);
    name = hash_step(name, operands[i].name());
  }
  const ThreadStrides& x = operands[0];
  const ThreadStrides& y = operands[1];
  const auto constant = function_.constant_of(inst.args[1]);
  const auto lies_below = [&](int low, int high) {
    const uint32_t bits = std::bit_width(ir::upper_bound(function_, inst.args[low]));
    return bits < 32 && zero_low_bits(function_, inst.args[high], lanes, bits) >= bits;
  };
  if (inst.op == Op::Add) return x.plus(y);
  if (inst.op == Op::Sub) return x.plus(y.times(~0U));
  if (inst.op == Op::Mul && constant) return x.times(*constant);
  if (inst.op == Op::ShiftLeft && constant.value_or(32) < 32) return x.times(1U << *constant);
  if (inst.op == Op::Or && (lies_below(1, 0) || lies_below(0, 1))) return x.plus(y);
  if (!inst.is(ir::kAcrossLanes) && std::ranges::all_of(operands, &ThreadStrides::is_fixed))
    return unknown_number(name);
  const uint32_t kept = ir::low_bits_kept(function_, inst);
  return kept != 0 ? std::optional(x.plus({.period = period_of(uint64_t{1} << kept)})) : std::nullopt;
}

uint32_t StrideFinder::bound_by_mask(Value word, Value lanes) {
  Bounds tests(function_, ranges_);
  tests.assume(Literal(lanes));
  uint32_t most = UINT32_MAX;
  for (const auto& [tested, range] : tests.all()) {
    if (range.upper_bound() < most && seen_by(function_, lanes, tested) == word) most = range.upper_bound();
  }
  return most;
}

ThreadStrides StrideFinder::of_unknown(Value word, Value lanes) {
  const ir::Inst& inst = function_[word];
  if (!inst.is(ir::kDivergent) && function_.graph()[inst.block].loop == kNoBlock) {
    if (!uniformity_) uniformity_.emplace(function_);
    if (uniformity_->is_uniform(word)) return unknown_number(word.id);
  }
  if (inst.type != ir::Type::Word) return {.period = 1};
  return {.period = 1U << zero_low_bits(function_, word, lanes, kMostZeroBits)};
}

// A number that divides whatever a loop adds to `phi` to make `next`.
uint32_t StrideFinder::factor_of_steps(Value phi, Value next, int& room) const {
  if (!next || next == phi) return 0;
  const ir::Inst& inst = function_[next];
  if (!function_.graph().loop_contains(function_[phi].block, inst.block) || --room < 0) return 1;
  const auto steps_to = [&](Value operand) { return factor_of_steps(phi, operand, room); };
  const auto after = [&](int earlier, int step) {
    const auto known = function_.constant_of(inst.args[step]);
    return std::gcd(steps_to(inst.args[earlier]),
                    known ? period_of(magnitude(*known))
                          : 1U << zero_low_bits(function_, inst.args[step], ir::kTrue, kMostZeroBits));
  };
  if (inst.op == Op::Add) return std::max(after(0, 1), after(1, 0));
  if (inst.op == Op::Select) return std::gcd(steps_to(inst.args[1]), steps_to(inst.args[2]));
  if (inst.op != Op::Phi) return 1;
  uint32_t factor = 0;
  for (const Value operand : function_.incoming(next)) factor = std::gcd(factor, steps_to(operand));
  return factor;
}

// Each axis has to step over all that the earlier ones span, as the digits of a number do.
OwnPlaces StrideFinder::places_of(ThreadStrides word, uint32_t extent) const {
  OwnPlaces places;
  int64_t record = 0;
  int64_t span = 0;
  for (uint32_t axis = 0; axis < word.strides.size(); ++axis) {
    const int64_t stride = magnitude(word.strides[axis]);
    if (stride == 0) continue;
    if (record == 0) span = record = stride;
    if (stride < span) return {};
    span += stride * (ids_in_wave_[axis] - 1);
    places.axes |= axis == ThreadStrides::kLane ? varying_axes_ : 1 << axis;
  }
  if (record == 0 || span > INT32_MAX || (word.period != 0 && span > word.period)) return {};

  // The name leaves out what cannot take one lane to another's record: a whole wave's span, or a field's
  // offset.
  const uint32_t whole_span = std::bit_ceil(static_cast<uint32_t>(span));
  if (word.period % whole_span == 0) word.period = whole_span;
  const int64_t offset =
      (static_cast<int32_t>(word.constant) % int64_t{word.period} + word.period) % word.period;
  if (offset % record + word.slack + extent > record) return {};
  word.constant = static_cast<uint32_t>(offset / record);
  places.name = word.name();
  return places;
}

}  // namespace shaderd
