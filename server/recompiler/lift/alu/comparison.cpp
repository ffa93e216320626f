// The v_cmp and v_cmpx families.

#include "recompiler/ir/soft_float.h"
#include "recompiler/lift/alu/operation.h"

namespace shaderd::alu {
namespace {

using fp::Width;

// The mask's bits are the signalling and quiet NaNs, then the other classes from -infinity to +infinity.
Value is_in_class(const fp::Software& s, const fp::Parameters& p) {
  ir::Builder& b = s.b;
  const Wide x(b, p[0]);
  const Value small = b.select(s.is_zero(x), 0, 1);
  const Value rank = b.select(b.equal(s.exponent_field(x), 0), small, b.select(s.is_finite(x), 2, 3));
  const Value number = b.select(s.is_negative(x), b.sub(5, rank), b.add(rank, 6));
  const Value bit = b.select(s.is_nan(x), b.select(s.is_signalling(x), 0, 1), number);
  return b.not_equal(b.ufield(p[1], bit, 1), 0);
}

constexpr auto kClass = fp::software_routines<is_in_class>("class", "b:fuu");
constexpr auto kHalfClass = fp::software_routine<Width::Half, is_in_class>("half_class", "b:fuu");

Value compare_floats(const Operation& op, Predicate predicate, Width width) {
  ir::Builder& b = op.b;
  const auto less = [&](Value x, Value y) { return b.guest_less(with(width), x, y, op.mode); };
  const auto is_number = [&](Value x) {
    return b.logical_not(width == Width::Double ? fp::Software(b, fp::kDouble, op.mode).is_nan(Wide(b, x))
                                                : b.is_nan(x));
  };
  switch (predicate) {
  case Predicate::Never: return ir::kFalse;
  case Predicate::Lt: return less(op.x, op.y);
  case Predicate::Eq: return b.guest_equal(with(width), op.x, op.y, op.mode);
  case Predicate::Le: return b.guest_less_equal(with(width), op.x, op.y, op.mode);
  case Predicate::Gt: return less(op.y, op.x);
  case Predicate::Ne: return b.logical_or(less(op.x, op.y), less(op.y, op.x));
  case Predicate::Ge: return b.guest_less_equal(with(width), op.y, op.x, op.mode);
  case Predicate::Ordered: return b.logical_and(is_number(op.x), is_number(op.y));
  case Predicate::Class:
    return b.call(width == Width::Half ? kHalfClass : kClass[width], op.x, op.y, op.mode);
  default:
    return b.logical_not(
        compare_floats(op, static_cast<Predicate>(static_cast<unsigned>(predicate) ^ 15), width));
  }
}

}  // namespace

Value comparison_result(const Operation& op) {
  const Predicate predicate = op.info().predicate();
  const OperandType type = op.info().src[0];
  if (is_float(type)) return compare_floats(op, predicate, width_of(type));
  if (dword_count(type) == 1) return compare_integers(op.b, predicate, is_signed(type), op.x, op.y);
  const Wide x(op.b, op.x);
  return compare_integers(op.b, predicate, is_signed(type), x, Wide(op.b, op.y));
}

}  // namespace shaderd::alu
