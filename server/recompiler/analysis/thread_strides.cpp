#include "recompiler/analysis/thread_strides.h"

#include <algorithm>

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/ir/range.h"

namespace shaderd {

using ir::Op;
using ir::Value;

ThreadStrides ThreadStrides::times(uint32_t factor) const {
  ThreadStrides scaled = *this;
  for (uint32_t& stride : scaled.strides_) stride *= factor;
  return scaled;
}

std::optional<ThreadStrides> ThreadStrides::of(const ir::Function& function, Value lanes, Value word,
                                               int depth) {
  const ir::Inst& inst = function[seen_by(function, lanes, word)];
  ThreadStrides sum;
  if (inst.op == Op::LocalId || inst.op == Op::LaneId) {
    sum.strides_[inst.op == Op::LaneId ? kLane : inst.imm] = 1;
    return sum;
  }
  if ((depth == 0 && inst.args[0]) || inst.op == Op::Phi || inst.is(ir::kDivergent | ir::kReads))
    return std::nullopt;
  std::array<ThreadStrides, 4> operands;
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    const auto operand = of(function, lanes, inst.args[i], depth - 1);
    if (!operand) return std::nullopt;
    operands[i] = *operand;
  }
  if (std::ranges::all_of(operands, &ThreadStrides::is_uniform)) return sum;
  const auto constant = function.constant_of(inst.args[1]);
  if (inst.op == Op::Mul && constant) return operands[0].times(*constant);
  if (inst.op == Op::ShiftLeft && constant && *constant < 32) return operands[0].times(1U << *constant);
  if (inst.op == Op::Or && constant &&
      std::cmp_greater_equal(zero_low_bits(function, inst.args[0], lanes, 31), std::bit_width(*constant)))
    return operands[0];
  if (inst.op != Op::Add) return std::nullopt;
  std::ranges::transform(operands[0].strides_, operands[1].strides_, sum.strides_.begin(), std::plus());
  return sum;
}

uint32_t ThreadStrides::axes_of_wave(const ShaderInfo& shader) {
  uint32_t axes = 0;
  for (uint32_t axis = 0, below = 1; axis < 3 && below % shader.wave_size != 0; ++axis) {
    if (shader.compute.group_size[axis] > 1) axes |= 1 << axis;
    below *= shader.compute.group_size[axis];
  }
  return axes;
}

// Each axis has to step over all that the earlier ones span, as the digits of a number do.
uint32_t ThreadStrides::axes_told_apart(const ShaderInfo& shader, uint32_t extent) const {
  const uint32_t varying = axes_of_wave(shader);
  uint32_t axes = 0;
  uint64_t span = extent;
  for (uint32_t axis = 0; axis < strides_.size(); ++axis) {
    const uint32_t covered = axis == kLane ? varying : varying & 1 << axis;
    if (strides_[axis] == 0 || covered == 0) continue;
    if (strides_[axis] < span) return 0;
    span +=
        uint64_t{strides_[axis]} * ((axis == kLane ? shader.wave_size : shader.compute.group_size[axis]) - 1);
    axes |= covered;
  }
  return span <= UINT32_MAX ? axes : 0;
}

}  // namespace shaderd
