#include <bit>
#include <cmath>
#include <limits>

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/fold.h"

namespace shaderd::ir {
namespace {

constexpr uint32_t kSign = fp::kSingle.sign();

// A constant single that means the same in every MODE.
std::optional<float> plain_number(const Inst& inst) {
  if (inst.op != Op::Constant) return std::nullopt;
  const auto number = std::bit_cast<float>(inst.imm);
  return std::isnormal(number) || (inst.imm & ~kSign) == 0 ? std::optional(number) : std::nullopt;
}

Value fold_order(const Inst& inst, const Inst& x, const Inst& y) {
  const auto p = plain_number(x);
  const auto q = plain_number(y);
  if (!p || !q) return {};
  if (inst.op == Op::GuestEqual) return Builder::boolean(*p == *q);
  const bool is_below = *p < *q || (*p == *q && std::signbit(*p));
  return inst.args[is_below == (inst.op == Op::GuestMin) ? 0 : 1];
}

// A magnitude beside a number on the other side of zero. Guests test for a NaN so, which NVIDIA 580 forgets.
Value fold_sign_test(Builder& b, const Inst& inst) {
  const Inst x = b[inst.args[0]];
  const Inst y = b[inst.args[1]];
  const bool is_above = y.op == Op::FAbs;
  const Inst magnitude = is_above ? y : x.op == Op::FNegate ? b[x.args[0]] : Inst{};
  const Inst limit = is_above ? x : y;
  if (magnitude.op != Op::FAbs || limit.op != Op::Constant) return {};
  const float gap = is_above ? -std::bit_cast<float>(limit.imm) : std::bit_cast<float>(limit.imm);
  const bool holds = gap >= (inst.op == Op::GuestLess ? std::numeric_limits<float>::min() : 0.0F);
  return holds ? b.logical_not(b.is_nan(magnitude.args[0])) : Value{};
}

Value fold_widen(Builder& b, const Inst& inst) {
  const Inst half = b[inst.args[0]];
  if (half.op == Op::And && b.constant_of(half.args[1]) == 0xffffU)
    return b.guest_widen(half.args[0], inst.args[1]);
  if (const Value word = without_upper_half(b, inst.args[0]); word != inst.args[0])
    return b.guest_widen(word, inst.args[1]);
  if (half.op != Op::Constant) return {};
  const uint32_t size = half.imm & (fp::kHalf.sign() - 1);
  const uint32_t sign = half.imm << 16 & kSign;
  if (size == 0) return b.constant(sign);
  if (size < fp::kHalf.least_normal() || size >= fp::kHalf.infinity()) return {};
  return b.constant(sign | (((size - fp::kHalf.one()) << 13) + fp::kSingle.one()));
}

// Compilers add a half to a constant by v_fma_mix, with a factor of one.
Value fold_fma(Builder& b, const Inst& inst) {
  const bool is_single = static_cast<fp::Width>(inst.imm) == fp::Width::Single;
  if (!is_single || !plain_number(b[inst.args[0]]) || !plain_number(b[inst.args[1]])) return {};
  for (const int factor : {0, 1}) {
    if (b[inst.args[factor]].imm == fp::kSingle.one())
      return b.guest_add({inst.imm}, inst.args[1 - factor], inst.args[2], inst.args[3]);
  }
  return {};
}

bool are_parts_of_one(const Inst& low, const Inst& high, Op part) {
  return low.op == part && high.op == part && low.imm == 0 && high.imm == 1 && low.args[0] == high.args[0];
}

// A modifier of the sign costs a GPU nothing, as long as it is seen to be one.
Value fold_pack_double(Builder& b, Inst low, Inst high) {
  if (are_parts_of_one(low, high, Op::DoubleWord)) return low.args[0];
  const bool negates = high.op == Op::Xor && b.constant_of(high.args[1]) == kSign;
  const bool clears = high.op == Op::And && b.constant_of(high.args[1]) == ~kSign;
  if ((!negates && !clears) || !are_parts_of_one(low, b[high.args[0]], Op::DoubleWord)) return {};
  return negates ? b.fnegate(low.args[0]) : b.fabs(low.args[0]);
}

// One half that replaces another stays a half, so that a driver can fetch or work out the two as a pair.
Value fold_insertion(Builder& b, const Inst& inst) {
  const Inst whole = b[inst.args[0]];
  const Inst part = b[inst.args[1]];
  const uint32_t offset = b.constant_of(inst.args[2]).value_or(1);
  if (whole.op != Op::HalvesToWord || part.op != Op::HalvesToWord || (offset != 0 && offset != 16) ||
      b.constant_of(inst.args[3]) != 16U)
    return {};
  const Value kept = b.half_of({offset == 0 ? 1U : 0U}, whole.args[0]);
  const Value inserted = b.half_of({0}, part.args[0]);
  return b.as_word(offset == 0 ? b.join_halves(inserted, kept) : b.join_halves(kept, inserted));
}

}  // namespace

Value fold_float(Builder& b, const Inst& inst) {
  const Inst& x = b[inst.args[0]];
  const Inst& y = b[inst.args[1]];
  switch (inst.op) {
  case Op::FNegate:
    if (x.op == Op::Constant) return b.constant(x.imm ^ kSign);
    return x.op == Op::FNegate ? x.args[0] : Value{};
  case Op::FAbs:
    if (x.op == Op::Constant) return b.constant(x.imm & ~kSign);
    return x.op == Op::FNegate || x.op == Op::FAbs ? b.fabs(x.args[0]) : Value{};
  case Op::FMul:
  case Op::Fma:
    // A driver that keeps the sign of zero may spend an instruction on the negation.
    if (x.op != Op::FNegate || y.op != Op::Constant) return {};
    return b.emit(inst.op, {}, Value(x.args[0]), y.imm ^ kSign, inst.args[2]);
  case Op::IsNan: return plain_number(x) ? kFalse : Value{};
  case Op::GuestEqual:
  case Op::GuestMin:
  case Op::GuestMax: return fold_order(inst, x, y);
  case Op::GuestLess:
  case Op::GuestLessEqual: return fold_sign_test(b, inst);
  case Op::GuestFma: return fold_fma(b, inst);
  case Op::GuestWiden: return fold_widen(b, inst);
  case Op::InsertField: return fold_insertion(b, inst);
  case Op::DoubleWord: return x.op == Op::PackDouble ? x.args[inst.imm] : Value{};
  case Op::PackDouble: return fold_pack_double(b, x, y);
  case Op::WordToHalves: return x.op == Op::HalvesToWord ? x.args[0] : Value{};
  case Op::HalvesToWord: return x.op == Op::WordToHalves ? x.args[0] : Value{};
  case Op::HalfOf: return x.op == Op::JoinHalves ? x.args[inst.imm] : Value{};
  case Op::JoinHalves: return are_parts_of_one(x, y, Op::HalfOf) ? x.args[0] : Value{};
  default: return {};
  }
}

}  // namespace shaderd::ir
