#include "recompiler/analysis/lane_offsets.h"

#include <algorithm>
#include <bit>

#include "common/hash.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/ir/range.h"

namespace shaderd {

using ir::Op;
using ir::Value;

const BaseAndOffsets& LaneOffsets::of(Value word, Value lanes, int& steps, int depth) {
  if (!word || depth == 0 || steps < 0) return words_[0];
  const uint64_t key = FlatMap::key(lanes.id, word.id);
  if (const uint32_t known = numbers_[key]) return words_[known];
  --steps;
  word = seen_by(function_, lanes, word);
  const ir::Inst& inst = function_[word];
  BaseAndOffsets found;
  if (const auto id = thread_id_in_wave(inst, state_, function_.wave_size(), wave_)) {
    found.offsets = *id;
  } else if (inst.op == Op::ReadFirstLane || inst.op == Op::ReadLane) {
    if (function_.graph()[inst.block].loop == kNoBlock) found = unknown_number(word.id);
  } else if (inst.op != Op::Phi && !inst.is(ir::kReads | ir::kAcrossLanes | ir::kQuad)) {
    Operands operands;
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = &of(inst.args[i], lanes, steps, depth - 1);
    found = evaluate(inst, operands);
  }
  numbers_[key] = static_cast<uint32_t>(words_.size());
  return words_.emplace_back(found);
}

BaseAndOffsets LaneOffsets::evaluate(const ir::Inst& inst, const Operands& operands) const {
  if (const auto moved = move_with_base(inst, operands)) return *moved;
  std::array<const LaneValues*, 4> plain{};
  for (size_t i = 0; i < plain.size(); ++i)
    plain[i] = &(operands[i]->base == 0 ? *operands[i] : words_[0]).offsets;
  const BaseAndOffsets result{.offsets = evaluate_lanes(inst, plain, all_lanes_)};
  if (result.offsets.known == all_lanes_ || inst.is(ir::kDivergent)) return result;

  // Compilers compute an address afresh in each block, so a number is named by how it is made.
  uint64_t name = FlatMap::key(static_cast<uint32_t>(inst.op), inst.imm);
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    const auto offset = operands[i]->offsets.common_to(all_lanes_);
    if (!offset) return result;
    name = hash_step(hash_step(name, operands[i]->base), *offset);
  }
  return unknown_number(name);
}

// For an operation that can be done on the offsets alone, whatever the base is.
std::optional<BaseAndOffsets> LaneOffsets::move_with_base(const ir::Inst& inst, Operands operands) const {
  if (inst.is(ir::kCommutative) && operands[0]->base == 0) std::swap(operands[0], operands[1]);
  const BaseAndOffsets& x = *operands[0];
  const BaseAndOffsets& y = *operands[1];
  if ((x.base | y.base) == 0) return std::nullopt;
  const auto with = [&](uint64_t base, uint32_t zero_bits) {
    const LaneValues& none = words_[0].offsets;
    return BaseAndOffsets{base, std::min(zero_bits, 32U),
                          evaluate_lanes(inst, {&x.offsets, &y.offsets, &none, &none}, all_lanes_)};
  };
  if (inst.op == Op::Add || inst.op == Op::Sub)
    return with(inst.op == Op::Add ? x.base + y.base : x.base - y.base, std::min(x.zero_bits, y.zero_bits));
  if (y.base != 0) return std::nullopt;

  const auto constant = y.offsets.common_to(all_lanes_);
  if (inst.op == Op::Mul && constant)
    return with(x.base * *constant, x.zero_bits + std::countr_zero(*constant));
  if (inst.op == Op::ShiftLeft && constant.value_or(32) < 32)
    return with(x.base << *constant, x.zero_bits + *constant);
  const auto lies_below_base = [&](const LaneValues& offsets) {
    return std::cmp_less_equal(std::bit_width(std::ranges::max(offsets.words)), x.zero_bits);
  };
  if (inst.op == Op::Or && lies_below_base(y.offsets)) return with(x.base, x.zero_bits);

  // A cut to 16 or 24 bits changes only the base, if the offsets cannot carry into that.
  const uint32_t kept = low_bits_kept(function_, inst);
  if (kept <= x.zero_bits || !lies_below_base(x.offsets)) return std::nullopt;
  const uint64_t name = hash_step(hash_step(x.base, static_cast<uint32_t>(inst.op)), kept);
  return BaseAndOffsets{unknown_number(name).base << x.zero_bits, x.zero_bits, x.offsets};
}

// The base is odd, so that no scale but zero makes it vanish.
BaseAndOffsets LaneOffsets::unknown_number(uint64_t name) const {
  return {hash_step(hash_step(0, name), 0) | 1, 0, LaneValues::of(all_lanes_, 0U)};
}

}  // namespace shaderd
