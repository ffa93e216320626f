#include "recompiler/analysis/records.h"

#include <tuple>

#include "common/hash.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/thread_strides.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/range.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kAnySpread = ~0U;
// A step that is not a constant. It is taken to pass over all other lanes' places, as in a grid-stride loop.
constexpr uint32_t kLongStep = 1U << 31;

Value unmasked(const ir::Function& function, Value value) {
  while (function[value].op == Op::Select) value = function[value].args[1];
  return value;
}

// The most that it can reach.
uint32_t bytes_of(const ir::Inst& access) {
  const auto detail = ir::Access::from(access.imm);
  return detail.conversion == ir::Conversion::None ? detail.bytes : 16;
}

// Or records.
uint32_t texels_of(const ir::Inst& access) {
  return access.is(ir::kImage) ? 2 * ir::ImageAccess::from(access.imm).texels() - 1 : 1;
}

}  // namespace

// A constant that cannot take one lane to another's place is left out: the offset of a field, or of a whole
// array that follows the group's. Gives the rest, and the field's offset.
std::pair<Value, uint32_t> Records::split_own_offset(Value coordinate, uint64_t spread) const {
  const ir::Inst& sum = function_[coordinate];
  if ((sum.op != Op::Add && sum.op != Op::Or) || !function_.is_constant(sum.args[1])) return {coordinate, 0};
  const Value base = seen_by(function_, lanes_, sum.args[0]);
  const uint32_t stride = factor_of(function_, base);
  const auto field = static_cast<uint32_t>(function_[sum.args[1]].imm % std::bit_ceil(spread + stride));
  return field < stride ? std::pair(base, field) : std::pair(coordinate, 0U);
}

// Compilers compute an address afresh in each block that needs it.
uint64_t Records::name_of(Value value, int depth) const {
  value = seen_by(function_, lanes_, value);
  const ir::Inst& inst = function_[value];
  if (depth == 0 || !inst.args[0] || inst.is(ir::kReads | ir::kAcrossLanes)) return value.id;
  uint64_t name = FlatMap::key(static_cast<uint32_t>(inst.op), inst.imm);
  for (const Value operand : inst.args) name = hash_step(name, operand ? name_of(operand, depth - 1) : 0);
  return name;
}

// How far apart two lanes of a group can have `value`.
uint32_t Records::spread_of(Value value, int depth) {
  if (!value) return 0;
  value = seen_by(function_, lanes_, value);
  const ir::Inst& inst = function_[value];
  met_divergence_ |= inst.is(ir::kDivergent);
  if (inst.op == Op::LocalId) return shader_.compute.group_size[inst.imm] - 1;
  if (inst.op == Op::LaneId) return shader_.wave_size - 1;
  if (depth == 0 || inst.is(ir::kDivergent | ir::kReads)) return kAnySpread;
  if (inst.op == Op::Phi)
    return constant_step_of(value) ? spread_of(unmasked(function_, function_.incoming(value)[0]), depth - 1)
                                   : kAnySpread;
  std::array<uint64_t, 4> spreads{};
  for (size_t i = 0; i < spreads.size(); ++i) spreads[i] = spread_of(inst.args[i], depth - 1);
  if (spreads == decltype(spreads){}) return 0;
  const auto scale = function_.constant_of(inst.args[1]);
  const uint64_t spread = inst.op == Op::Add                  ? spreads[0] + spreads[1]
                          : inst.op == Op::Mul && scale       ? spreads[0] * *scale
                          : inst.op == Op::ShiftLeft && scale ? spreads[0] << (*scale & 31)
                                                              : kAnySpread;
  return std::min<uint64_t>(spread, kAnySpread);
}

std::optional<uint32_t> Records::constant_step_of(Value phi) const {
  const auto operands = function_.incoming(phi);
  if (operands.size() != 2 || !operands[0] || !operands[1]) return std::nullopt;
  const ir::Inst& next = function_[unmasked(function_, operands[1])];
  return next.op == Op::Add && next.args[0] == phi ? function_.constant_of(next.args[1]) : std::nullopt;
}

// What `value` grows by on a trip of a loop, or nothing if it jumps about.
std::optional<uint32_t> Records::step_of(Value value, BlockId loop, int depth) const {
  const ir::Inst& inst = function_[unmasked(function_, value)];
  if (!value || !function_.graph().loop_contains(loop, inst.block)) return 0;
  // An atomic gives each lane a place of its own.
  if (depth == 0 || inst.is(ir::kEffect)) return kLongStep;
  if (inst.op == Op::Phi) return constant_step_of(unmasked(function_, value)).value_or(kLongStep);
  std::array<uint32_t, 4> steps{};
  for (size_t i = inst.is(ir::kPredicated) ? 1 : 0; i < steps.size(); ++i) {
    const auto step = step_of(inst.args[i], loop, depth - 1);
    if (!step) return std::nullopt;
    steps[i] = *step;
  }
  if (steps == decltype(steps){}) return 0;
  const auto scale = function_.constant_of(inst.args[1]);
  const bool scalable = scale && steps[0] != kLongStep;
  switch (inst.op) {
  case Op::Add:
  case Op::Sub:
  case Op::Or: return steps[0] == 0 || steps[1] == 0 ? steps[0] | steps[1] : kLongStep;
  case Op::Mul: return scalable ? steps[0] * *scale : kLongStep;
  case Op::ShiftLeft: return scalable ? steps[0] << (*scale & 31) : kLongStep;
  case Op::ReadFirstLane:
  case Op::Extract: return steps[0];
  default:
    return inst.is(ir::kReads) || inst.op == Op::And || inst.op == Op::Xor ? std::nullopt
                                                                           : std::optional(kLongStep);
  }
}

// Whether a later trip of some loop may bring one lane to the place that another had.
bool Records::moves_onto_other_lanes(Value coordinate, uint32_t spread, BlockId block) const {
  const Graph& graph = function_.graph();
  BlockId loop = graph[block].loop;
  if (loop == kNoBlock) return false;
  while (graph[loop].outer_loop != kNoBlock) loop = graph[loop].outer_loop;
  const auto step = step_of(coordinate, loop);
  if (!step) return true;
  const uint64_t distance = std::min(*step, 0 - *step);
  const uint32_t lanes = std::max(shader_.compute.group_size[0], shader_.wave_size);
  return spread != kAnySpread && distance <= spread && distance * lanes > spread;
}

void Records::pin_by_mask(Literal mask, Pinned& pinned, int depth) const {
  const ir::Inst& inst = function_[mask.root()];
  const auto operand = [&](int index) { return Literal(inst.args[index]).flipped_if(mask.negated()); };
  if (depth == 0) return;
  if (inst.op == Op::LogicalNot) return pin_by_mask(~operand(0), pinned, depth - 1);
  if (inst.op == (mask.negated() ? Op::NotEqual : Op::Equal))
    return pin_by_equality(inst.args[0], inst.args[1], pinned, depth - 1);
  if (inst.op != (mask.negated() ? Op::LogicalOr : Op::LogicalAnd)) return;
  for (const int index : {0, 1}) pin_by_mask(operand(index), pinned, depth - 1);
}

void Records::pin_by_equality(Value x, Value y, Pinned& pinned, int depth) const {
  const ir::Inst& joined = function_[seen_by(function_, lanes_, x)];
  if (joined.op == Op::Or && y == ir::kZero && depth != 0) {
    for (const int index : {0, 1}) pin_by_equality(joined.args[index], y, pinned, depth - 1);
    return;
  }
  const auto left = ThreadStrides::of(function_, lanes_, x);
  const auto right = left ? ThreadStrides::of(function_, lanes_, y) : std::nullopt;
  if (!right || left->is_uniform() == right->is_uniform()) return;
  pinned.axes |= (left->is_uniform() ? right : left)->axes_told_apart(shader_, 1);
  pinned.name += hash_step(name_of(x), name_of(y));
}

Record Records::of_lone_lane(const ir::Inst& access) {
  if (shader_.stage != Stage::Compute) return kSharedRecord;
  lanes_ = access.args[0];
  Pinned pinned;
  pin_by_mask(Literal(lanes_), pinned, budget::kAddressDepth);
  const bool is_alone = pinned.axes != 0 && pinned.axes == ThreadStrides::axes_of_wave(shader_);
  return is_alone ? Record{ir::kZero, pinned.name, true} : kSharedRecord;
}

Record Records::of(const ir::Inst& access) {
  if (access.op == Op::ImageSample) return kSharedRecord;
  const bool is_image = access.is(ir::kImage);
  const Value address = access.args[2];
  const ir::Inst& parts = function_[is_image ? function_[address].args[0] : address];
  const bool is_indexed = !is_image && parts.type == ir::Type::Vector3 && parts.args[0] != ir::kZero;
  lanes_ = access.args[0];
  Record record{access.args[1]};
  int varying = 0;
  uint32_t axes = 0;
  bool may_move = false;
  for (Value coordinate : is_image || parts.op == Op::Vector ? parts.args : std::array<Value, 4>{address}) {
    const bool counts_bytes = !is_image && !(is_indexed && coordinate == parts.args[0]);
    coordinate = seen_by(function_, lanes_, coordinate);
    met_divergence_ = false;
    uint32_t spread = spread_of(coordinate);
    if (spread != 0 && !met_divergence_) {
      if (!uniformity_) uniformity_.emplace(function_);
      if (uniformity_->is_uniform(coordinate)) spread = 0;
    }
    if (spread != 0) {
      if (moves_onto_other_lanes(coordinate, spread, access.block)) return kSharedRecord;
      ++varying;
      uint32_t field = 0;
      std::tie(coordinate, field) = split_own_offset(coordinate, spread);
      if (const auto strides = ThreadStrides::of(function_, lanes_, coordinate))
        axes |=
            strides->axes_told_apart(shader_, field + (counts_bytes ? bytes_of(access) : texels_of(access)));
    } else if (coordinate && !ThreadStrides::of(function_, lanes_, coordinate)) {
      // It may be another number the next time round.
      may_move = true;
    }
    record.address = hash_step(record.address, name_of(coordinate));
    // A lane that has a record of a buffer to itself has all its fields.
    if (varying != 0 && is_indexed) break;
  }
  record.is_own = shader_.stage == Stage::Compute && !may_move && (is_image || varying == 1) && axes != 0 &&
                  axes == ThreadStrides::axes_of_wave(shader_);
  return varying != 0 ? record : kSharedRecord;
}

}  // namespace shaderd
