#include "recompiler/spirv/atomics.h"

#include "recompiler/ir/float_mode.h"

namespace shaderd::spirv {

using ir::Number;

Id Atomics::wide_type(Module& module) {
  module.capability(spv::CapabilityInt64);
  return module.type(spv::OpTypeInt, {64, 0});
}

Atomics::Atomics(Emitter& emitter, ir::Atomic atomic, Id first, Id second)
    : e_(emitter),
      atomic_(atomic),
      type_(atomic.wide ? wide_type(e_.module()) : e_.module().uint_type()),
      first_(first),
      second_(second) {}

Atomics::Atomics(Emitter& emitter, ir::Atomic atomic, ir::Value data) : Atomics(emitter, atomic, Id{0}) {
  const Id all = e_.use(data);
  const auto operand = [&](uint32_t index) {
    if (!atomic.wide)
      return atomic.has_two_operands() ? e_.op(spv::OpCompositeExtract, type_, {all, index}) : all;
    const Id low = e_.op(spv::OpCompositeExtract, e_.module().uint_type(), {all, 2 * index});
    return e_.join_words(low, e_.op(spv::OpCompositeExtract, e_.module().uint_type(), {all, 2 * index + 1}));
  };
  first_ = operand(0);
  if (atomic.has_two_operands()) second_ = operand(1);
}

Id Atomics::constant(uint64_t bits) const {
  const auto low = static_cast<uint32_t>(bits);
  return atomic_.wide ? e_.module().constant(spv::OpConstant, type_, {low, static_cast<uint32_t>(bits >> 32)})
                      : e_.module().uint(low);
}

spv::Op Atomics::native_op() const {
  if (!atomic_.is_one_instruction()) return spv::OpNop;
  const bool is_signed = atomic_.number == Number::Signed;
  switch (atomic_.op) {
  case AtomicOp::Swap: return spv::OpAtomicExchange;
  case AtomicOp::CompareSwap: return spv::OpAtomicCompareExchange;
  case AtomicOp::Add: return spv::OpAtomicIAdd;
  case AtomicOp::Sub: return spv::OpAtomicISub;
  case AtomicOp::Min: return is_signed ? spv::OpAtomicSMin : spv::OpAtomicUMin;
  case AtomicOp::Max: return is_signed ? spv::OpAtomicSMax : spv::OpAtomicUMax;
  case AtomicOp::And: return spv::OpAtomicAnd;
  case AtomicOp::Or: return spv::OpAtomicOr;
  case AtomicOp::Xor: return spv::OpAtomicXor;
  default: return spv::OpNop;
  }
}

Id Atomics::sum(Id x, Id y) {
  const Id single = e_.module().float_type();
  const Id left = e_.op(spv::OpBitcast, single, {x});
  return e_.op(spv::OpBitcast, type_,
               {e_.op(spv::OpFAdd, single, {left, e_.op(spv::OpBitcast, single, {y})})});
}

// The host may flush. A denormal counts only beside another tiny number, and then both are scaled up by 2^64.
Id Atomics::sum_with_denormals(Id x, Id y) {
  constexpr uint32_t kScale = 64 << 23;
  const Id sign = constant(fp::kSingle.sign());
  const Id least_normal = constant(fp::kSingle.least_normal());
  const Id least_scaled = constant(fp::kSingle.least_normal() + kScale);
  const auto magnitude = [&](Id z) { return op(spv::OpBitwiseAnd, z, constant(fp::kSingle.sign() - 1)); };
  const auto negative = [&](Id z) { return op(spv::OpBitwiseOr, z, sign); };
  const auto with_sign_of = [&](Id z, Id size) {
    return op(spv::OpBitwiseOr, op(spv::OpBitwiseAnd, z, sign), size);
  };
  // A denormal is the normal number with its bits, less the least normal.
  const auto scaled_up = [&](Id z) {
    const Id size = magnitude(z);
    const Id if_normal = op(spv::OpIAdd, size, constant(kScale));
    const Id if_denormal = sum(op(spv::OpBitwiseOr, size, least_scaled), negative(least_scaled));
    return with_sign_of(z, select(test(spv::OpULessThan, size, least_normal), if_denormal, if_normal));
  };
  const Id scaled_x = scaled_up(x);
  const Id scaled = sum(scaled_x, scaled_up(y));
  const Id size = magnitude(scaled);
  const Id if_normal = op(spv::OpISub, size, constant(kScale));
  const Id if_denormal = op(spv::OpISub, sum(size, least_scaled), least_scaled);
  const Id tiny_sum =
      with_sign_of(scaled, select(test(spv::OpULessThan, size, least_scaled), if_denormal, if_normal));
  const Id plain_sum = sum(x, y);
  return select(test(spv::OpULessThan, magnitude(op(spv::OpBitwiseOr, x, y)), constant(kScale)), tiny_sum,
                plain_sum);
}

// A quiet NaN loses to any number, and a signalling one wins. Neither equals anything. -0 is less than +0,
// and equals it.
Id Atomics::combine_floats(Id old) {
  const fp::Format& format = atomic_.wide ? fp::kDouble : fp::kSingle;
  const auto masked = [&](Id x, uint64_t mask) { return op(spv::OpBitwiseAnd, x, constant(mask)); };
  const auto is_below = [&](Id x, uint64_t limit) {
    return test(spv::OpULessThan, masked(x, format.sign() - 1), constant(limit));
  };
  const auto is_number = [&](Id x) { return is_below(x, format.infinity() + 1); };
  const auto flushed = [&](Id x, ir::Flushes which) {
    if ((atomic_.flushes & which) == 0) return x;
    const Id zero = masked(x, format.sign());
    return select(is_below(x, format.least_normal()), zero, x);
  };
  const Id x = flushed(old, ir::kFlushesOperands);
  const Id y = flushed(atomic_.has_two_operands() ? second_ : first_, ir::kFlushesOperands);

  if (atomic_.op == AtomicOp::Add) {
    constexpr uint32_t kFlushesAll = ir::kFlushesOperands | ir::kFlushesResult;
    return flushed(atomic_.flushes == kFlushesAll ? sum(x, y) : sum_with_denormals(x, y), ir::kFlushesResult);
  }
  if (atomic_.op == AtomicOp::CompareSwap) {
    const Id zeros = is_below(op(spv::OpBitwiseOr, x, y), 1);
    const Id same = test(spv::OpLogicalOr, test(spv::OpIEqual, x, y), zeros);
    return select(test(spv::OpLogicalAnd, same, is_number(x)), first_, old);
  }
  const auto ordinal = [&](Id z) {
    const Id signs = op(spv::OpShiftRightArithmetic, z, constant(format.bits() - 1));
    return op(spv::OpBitwiseXor, z, masked(signs, format.sign() - 1));
  };
  const Id x_ordinal = ordinal(x);
  const Id y_wins =
      test(atomic_.op == AtomicOp::Min ? spv::OpSLessThan : spv::OpSGreaterThan, ordinal(y), x_ordinal);
  const Id of_numbers = select(y_wins, y, x);
  const Id unless_y_is_nan = select(is_number(x), of_numbers, y);
  Id result = select(is_number(y), unless_y_is_nan, x);
  for (const Id z : {x, y}) {
    const Id quiet = op(spv::OpBitwiseOr, z, constant(format.quiet()));
    const Id if_nan = select(test(spv::OpIEqual, z, quiet), result, quiet);
    result = select(is_number(z), result, if_nan);
  }
  return result;
}

Id Atomics::combine(Id old) {
  if (atomic_.number == Number::Float) return combine_floats(old);
  const bool is_signed = atomic_.number == Number::Signed;
  const auto smaller = [&] { return test(is_signed ? spv::OpSLessThan : spv::OpULessThan, old, first_); };
  const auto subtract_or = [&](Id otherwise) {
    const Id difference = op(spv::OpISub, old, first_);
    return select(smaller(), otherwise, difference);
  };
  switch (atomic_.op) {
  case AtomicOp::Swap: return first_;
  case AtomicOp::CompareSwap: return select(test(spv::OpIEqual, old, second_), first_, old);
  case AtomicOp::Add: return op(spv::OpIAdd, old, first_);
  case AtomicOp::Sub: return op(spv::OpISub, old, first_);
  case AtomicOp::ReverseSub: return op(spv::OpISub, first_, old);
  case AtomicOp::ClampedSub: return subtract_or(constant(0));
  case AtomicOp::Wrap: return subtract_or(op(spv::OpIAdd, old, second_));
  case AtomicOp::Min: return select(smaller(), old, first_);
  case AtomicOp::Max: return select(smaller(), first_, old);
  case AtomicOp::And: return op(spv::OpBitwiseAnd, old, first_);
  case AtomicOp::Or: return op(spv::OpBitwiseOr, old, first_);
  case AtomicOp::Xor: return op(spv::OpBitwiseXor, old, first_);
  case AtomicOp::Increment: {
    const Id next = op(spv::OpIAdd, old, constant(1));
    return select(smaller(), next, constant(0));
  }
  // From zero it wraps to the largest number, and so to the limit.
  case AtomicOp::Decrement: {
    const Id next = op(spv::OpISub, old, constant(1));
    return select(test(spv::OpULessThan, next, first_), next, first_);
  }
  case AtomicOp::MaskOr:
    return op(spv::OpBitwiseOr, op(spv::OpBitwiseAnd, old, e_.op(spv::OpNot, type_, {first_})), second_);
  case AtomicOp::ConditionalSwap: break;
  }
  refuse(ErrorCode::Internal, "an atomic reached the SPIR-V writer that its lifter should have split");
}

template <typename Change>
Id Atomics::swap_until_stable(Id pointer, Id type, spv::Scope scope, Change change) {
  Module& module = e_.module();
  const Id where = module.uint(scope);
  const Id relaxed = module.uint(spv::MemorySemanticsMaskNone);
  const Id guess = e_.op(spv::OpAtomicLoad, type, {pointer, where, relaxed});
  const Id before = e_.current_label();
  const Id loop = module.new_id();
  const Id swap = module.new_id();
  const Id after = module.new_id();
  const Id seen = module.new_id();
  e_.statement(spv::OpBranch, {loop});
  e_.label(loop);
  const Id old = e_.op(spv::OpPhi, type, {guess, before, seen, swap});
  const Id changed = change(old);
  // Most minima and maxima change nothing, and those lanes need not queue for the word.
  const Id is_same = test(spv::OpIEqual, changed, old);
  e_.statement(spv::OpLoopMerge, {after, swap, spv::LoopControlMaskNone});
  e_.statement(spv::OpBranchConditional, {is_same, after, swap});
  e_.label(swap);
  e_.statement(spv::OpAtomicCompareExchange, {type, seen, pointer, where, relaxed, relaxed, changed, old});
  e_.statement(spv::OpBranchConditional, {test(spv::OpIEqual, seen, old), after, loop});
  e_.label(after);
  return old;
}

Id Atomics::run(Id pointer, spv::Scope scope) {
  Module& module = e_.module();
  if (atomic_.wide) module.capability(spv::CapabilityInt64Atomics);
  const spv::Op native = native_op();
  if (native == spv::OpNop)
    return swap_until_stable(pointer, type_, scope, [&](Id old) { return combine(old); });
  const Id where = module.uint(scope);
  const Id relaxed = module.uint(spv::MemorySemanticsMaskNone);
  return native == spv::OpAtomicCompareExchange
             ? e_.op(native, type_, {pointer, where, relaxed, relaxed, first_, second_})
             : e_.op(native, type_, {pointer, where, relaxed, first_});
}

Id Atomics::run_on_half(Id pointer, spv::Scope scope, Id shift) {
  const Id wide = wide_type(e_.module());
  e_.module().capability(spv::CapabilityInt64Atomics);
  const auto half_of = [&](Id pair) {
    return e_.op(spv::OpUConvert, type_, {e_.op(spv::OpShiftRightLogical, wide, {pair, shift})});
  };
  return half_of(swap_until_stable(pointer, wide, scope, [&](Id pair) {
    const Id old = half_of(pair);
    const Id flipped = e_.op(spv::OpUConvert, wide, {op(spv::OpBitwiseXor, old, combine(old))});
    return e_.op(spv::OpBitwiseXor, wide, {pair, e_.op(spv::OpShiftLeftLogical, wide, {flipped, shift})});
  }));
}

}  // namespace shaderd::spirv
