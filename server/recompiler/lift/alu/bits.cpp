#include "recompiler/lift/alu/bits.h"

namespace shaderd::alu {

using ir::Op;

Value compare_integers(ir::Builder& b, Predicate predicate, bool is_signed, Value x, Value y) {
  const Op less = is_signed ? Op::SLess : Op::ULess;
  const Op less_equal = is_signed ? Op::SLessEqual : Op::ULessEqual;
  switch (predicate) {
  case Predicate::Lt: return b.emit(less, {}, x, y);
  case Predicate::Eq: return b.equal(x, y);
  case Predicate::Le: return b.emit(less_equal, {}, x, y);
  case Predicate::Gt: return b.emit(less, {}, y, x);
  case Predicate::Ne: return b.not_equal(x, y);
  case Predicate::Ge: return b.emit(less_equal, {}, y, x);
  default: return ir::Builder::boolean(predicate == Predicate::Always);
  }
}

Value compare_integers(ir::Builder& b, Predicate predicate, bool is_signed, const Wide& x, const Wide& y) {
  switch (predicate) {
  case Predicate::Lt: return x.less(y, is_signed);
  case Predicate::Eq: return x.equals(y);
  case Predicate::Le: return b.logical_not(y.less(x, is_signed));
  case Predicate::Gt: return y.less(x, is_signed);
  case Predicate::Ne: return b.logical_not(x.equals(y));
  case Predicate::Ge: return b.logical_not(x.less(y, is_signed));
  default: return ir::Builder::boolean(predicate == Predicate::Always);
  }
}

Value extract_field(ir::Builder& b, bool is_signed, Value x, Value offset, Value width) {
  const Op field = is_signed ? Op::SField : Op::UField;
  if (b.constant_of(offset)) return b.emit(field, {}, x, offset, b.umin(width, b.sub(32, offset)));
  return b.emit(field, {}, is_signed ? b.sar(x, offset) : b.shr(x, offset), 0, b.umin(width, 32));
}

Wide field_mask(ir::Builder& b, unsigned size, Value width, Value offset) {
  const uint32_t last = 32 * size - 1;
  return Wide::low_bits(b, size, b.bit_and(width, last)) << b.bit_and(offset, last);
}

Value leading_zeros(ir::Builder& b, const Wide& x) {
  const Value highest = x.highest_bit();
  return b.select(x.non_zero(), b.bit_xor(highest, x.bits() - 1), ir::kAllOnes);
}

Value leading_sign_bits(ir::Builder& b, const Wide& x) {
  return leading_zeros(b, x ^ x.signed_shift(x.bits() - 1));
}

}  // namespace shaderd::alu
