#include "recompiler/ir/soft_float.h"

namespace shaderd::fp {
namespace {

// Below that of any product, so that a sum aligns to the other term and rounding sees nothing to keep.
constexpr int kExponentOfZero = -0x4000;

}  // namespace

Value Software::exponent_field(const Wide& x) const {
  return b.ufield(x.top(), format.fraction_bits % 32, format.exponent_bits);
}

Value Software::is_signalling(const Wide& x) const {
  return b.logical_and(is_nan(x), b.logical_not((x & constant(format.quiet())).non_zero()));
}

Wide Software::with_sign(Value negative, const Wide& magnitude) const {
  return magnitude | select(negative, constant(format.sign()), constant(0));
}

Wide Software::quiet_in_ieee_mode(const Wide& nan) const {
  return nan | select(has(kIeee), constant(format.quiet()), constant(0));
}

Wide Software::nan_or(const Wide& x, const Wide& otherwise) const {
  return select(is_nan(x), quiet_in_ieee_mode(x), otherwise);
}

Value Software::rounds(Rounding direction) const {
  return b.equal(b.ufield(mode, format.rounding_shift, 2), +direction);
}

Wide Software::flushed(const Wide& x, uint32_t unless_mode_bit) const {
  const Value stays = b.logical_or(has(unless_mode_bit), b.not_equal(exponent_field(x), 0));
  return select(stays, x, x & constant(format.sign()));
}

// The lowest bit says whether any bit was lost, which is all that rounding needs of them.
Wide Software::shift_keeping_trace(const Wide& x, Value count) const {
  count = b.umin(count, x.bits() - 1);
  Wide shifted = x >> count;
  shifted[0] = b.bit_or(shifted[0], b.select((shifted << count).equals(x), 0, 1));
  return shifted;
}

Number Software::unpack(const Wide& x) const {
  const Value field = exponent_field(x);
  const Wide leading = select(b.equal(field, 0), constant(0), constant(format.least_normal()));
  const Wide significand = (x & constant(format.least_normal() - 1)) | leading;
  const int room = static_cast<int>(x.bits() - 1 - format.fraction_bits);
  return normalise({is_negative(x), b.add(b.umax(field, 1), room - format.bias()), significand});
}

Number Software::normalise(const Number& number) const {
  const Wide& digits = number.significand;
  const Value count = b.bit_and(b.bit_not(digits.highest_bit()), digits.bits() - 1);
  return {number.negative, b.select(digits.non_zero(), b.sub(number.exponent, count), kExponentOfZero),
          digits << count};
}

Wide Software::round(const Number& number) const {
  const int surplus = static_cast<int>(number.significand.size()) - static_cast<int>(format.words());
  Wide digits = number.significand.slice(surplus, format.words());
  if (surplus > 0)
    digits[0] = b.bit_or(digits[0], b.select(number.significand.slice(0, surplus).non_zero(), 1, 0));

  // The leading digit adds one to this when the two are summed.
  const Value field = b.add(number.exponent, format.bias() - 1);
  // A flushed result is one that is still too small when rounded to full precision.
  const Value may_escape = b.logical_and(b.logical_not(has(format.keeps_outputs())), b.equal(field, -1));
  const Value held = b.select(may_escape, field, b.smax(field, 0));
  digits = shift_keeping_trace(digits, b.sub(held, field));
  const unsigned dropped = digits.bits() - 1 - format.fraction_bits;
  const Wide kept = digits >> dropped;
  const Value rest = b.ufield(digits[0], 0, dropped);

  const Value nearest = rounds_to_odd ? ir::kFalse : rounds(kNearestEven);
  const Value away =
      rounds_to_odd ? ir::kFalse : b.select(number.negative, rounds(kDownward), rounds(kUpward));
  const Value past_half = b.uless(1U << (dropped - 1), b.add(rest, b.bit_and(kept[0], 1)));
  const Value grows = b.select(nearest, past_half, b.logical_and(away, b.not_equal(rest, 0)));

  Wide exponent = constant(0);
  exponent[format.words() - 1] = b.shl(b.smin(held, 2 * format.bias()), format.fraction_bits % 32);
  exponent[0] = b.bit_or(exponent[0], b.select(grows, 1, 0));
  Wide unbounded = exponent + kept;
  if (rounds_to_odd) unbounded[0] = b.bit_or(unbounded[0], b.umin(rest, 1));

  Value overflows = b.logical_or(nearest, away);
  if (format.bits() == 16) overflows = b.logical_and(overflows, b.logical_not(has(kHalfOverflow)));
  const Wide limit = select(overflows, constant(format.infinity()), constant(format.infinity() - 1));
  return output(with_sign(number.negative, select(unbounded.less(limit), unbounded, limit)));
}

Number Software::product(const Wide& x, const Wide& y) const {
  const Number p = unpack(x);
  const Number q = unpack(y);
  return {b.logical_xor(p.negative, q.negative), b.add(b.add(p.exponent, q.exponent), 1),
          Wide::product(p.significand, q.significand)};
}

// Both significands end in zeros, so bits are lost only when too few can cancel for that to matter.
Number Software::sum(const Number& x, const Number& y) const {
  const Value x_leads = b.sless(y.exponent, x.exponent);
  const Value exponent = b.add(b.smax(x.exponent, y.exponent), 1);
  const Wide upper = select(x_leads, x.significand, y.significand) >> 1;
  const Wide lower = shift_keeping_trace(select(x_leads, y.significand, x.significand),
                                         b.sub(exponent, b.smin(x.exponent, y.exponent)));

  const Value opposed = b.logical_xor(x.negative, y.negative);
  const Value flips = b.logical_and(opposed, upper.less(lower));
  const Wide total =
      select(opposed, select(flips, lower, upper) - select(flips, upper, lower), upper + lower);
  const Value cancels = b.logical_and(opposed, b.logical_not(total.non_zero()));
  const Value negative = b.logical_xor(b.select(x_leads, x.negative, y.negative), flips);
  return normalise({b.select(cancels, rounds(kDownward), negative), exponent, total});
}

// What these two give when an operand is infinite and none is a NaN.
Wide Software::infinite_product(const Wide& x, const Wide& y) const {
  const Wide infinity = ((x ^ y) & constant(format.sign())) | constant(format.infinity());
  return select(b.logical_or(is_zero(x), is_zero(y)), constant(format.default_nan()), infinity);
}

Wide Software::infinite_sum(const Wide& x, const Wide& y) const {
  const Value cancels = (x ^ y).equals(constant(format.sign()));
  return select(cancels, constant(format.default_nan()), select(is_finite(x), y, x));
}

Wide Software::add(const Wide& x, const Wide& y) const {
  const Number p = unpack(x);
  const Wide finite = round(sum(p, unpack(y)));
  return nan_or(x, nan_or(y, select(b.logical_and(is_finite(x), is_finite(y)), finite, infinite_sum(x, y))));
}

Wide Software::multiply(const Wide& x, const Wide& y) const {
  const Wide finite = round(normalise(product(x, y)));
  return nan_or(x,
                nan_or(y, select(b.logical_and(is_finite(x), is_finite(y)), finite, infinite_product(x, y))));
}

Wide Software::multiply_add(const Wide& x, const Wide& y, const Wide& z, Value scale) const {
  Number addend = unpack(z);
  addend.significand = addend.significand.slice(-static_cast<int>(z.size()), 2 * z.size());
  Number total = sum(product(x, y), addend);
  total.exponent = b.add(total.exponent, scale);
  const Wide of_finite_factors = select(is_finite(z), round(total), nan_or(z, z));
  const Wide unbounded = infinite_product(x, y);
  const Wide otherwise = select(is_nan(unbounded), unbounded, nan_or(z, infinite_sum(unbounded, z)));
  return nan_or(x,
                nan_or(y, select(b.logical_and(is_finite(x), is_finite(y)), of_finite_factors, otherwise)));
}

Wide Software::scale(const Wide& x, Value exponent) const {
  constexpr int kPastAnyRange = 4096;
  Number number = unpack(x);
  number.exponent = b.add(number.exponent, b.smin(b.smax(exponent, -kPastAnyRange), kPastAnyRange));
  return select(is_finite(x), round(number), nan_or(x, x));
}

Wide Software::integral(const Wide& x, Rounding direction) const {
  const Value negative = is_negative(x);
  const Value exponent = b.sub(exponent_field(x), format.bias());
  const Wide size = magnitude(x);
  const Wide unit =
      constant(1) << b.smin(b.smax(b.sub(format.fraction_bits, exponent), 0), format.fraction_bits);
  const Wide below_unit = unit - constant(1);

  Value small_grows;
  Wide increment = constant(0);
  if (direction == kNearestEven) {
    small_grows = constant(format.power_of_two(-1)).less(size);
    increment = (select((size & unit).non_zero(), unit, below_unit)) >> 1;
  } else {
    const Value away = direction == kTowardZero ? ir::kFalse
                       : direction == kDownward ? negative
                                                : b.logical_not(negative);
    small_grows = b.logical_and(away, size.non_zero());
    increment = select(away, below_unit, increment);
  }
  const Wide small = select(small_grows, constant(format.one()), constant(0));
  return nan_or(x,
                with_sign(negative, select(b.sless(exponent, 0), small, (size + increment) & ~below_unit)));
}

Wide Software::fraction(const Wide& x) const {
  const Wide difference = add(x, integral(x, kDownward) ^ constant(format.sign()));
  return select(difference.equals(constant(format.one())), constant(format.one() - 1), difference);
}

Value Software::precedes(const Wide& x, const Wide& y) const {
  const auto rank = [&](const Wide& v) { return select(is_negative(v), v ^ constant(format.sign() - 1), v); };
  const Wide first = rank(x);
  return first.less(rank(y), true);
}

Value Software::equal(const Wide& x, const Wide& y) const {
  return b.logical_or(b.logical_and(x.equals(y), b.logical_not(is_nan(x))), is_zero(x | y));
}

Value Software::less(const Wide& x, const Wide& y) const {
  const Value unordered = b.logical_or(is_nan(x), is_nan(y));
  return b.logical_and(precedes(x, y), b.logical_not(b.logical_or(unordered, is_zero(x | y))));
}

Wide Software::extreme(const Wide& x, const Wide& y, bool greatest) const {
  const Value y_wins = greatest ? precedes(x, y) : precedes(y, x);
  Wide result = select(b.logical_or(is_nan(x), b.logical_and(y_wins, b.logical_not(is_nan(y)))), y, x);
  for (const Wide& operand : {y, x})
    result =
        select(b.logical_and(has(kIeee), is_signalling(operand)), operand | constant(format.quiet()), result);
  return result;
}

Wide Software::clamp(const Wide& x) const {
  const Wide one = constant(format.one());
  const Wide bounded = select(is_negative(x), constant(0), select(x.less(one), x, one));
  return select(is_nan(x), select(has(kDx10Clamp), constant(0), x), bounded);
}

Wide Software::convert(const Format& from, Value value) const {
  const Software source(b, from, mode);
  const Wide x = source.input(value);
  const Wide aligned = (x << (x.bits() - from.fraction_bits))
                           .slice(static_cast<int>(x.size() - format.words()), format.words());
  const Wide kept = aligned >> (aligned.bits() - format.fraction_bits);
  const Wide payload =
      format.bits() < from.bits() ? kept | constant(format.quiet()) : quiet_in_ieee_mode(kept);
  const Wide special = constant(format.infinity()) | select(source.is_nan(x), payload, constant(0));
  return select(source.is_finite(x), round(source.unpack(x)), with_sign(source.is_negative(x), special));
}

Wide Software::from_integer(Value value, bool is_signed) const {
  const Value negative = is_signed ? b.sless(value, 0) : ir::kFalse;
  return round(
      normalise({negative, b.constant(31), Wide::word(b, b.select(negative, b.sub(0, value), value))}));
}

Value Software::to_integer(const Wide& x, bool is_signed) const {
  const Value negative = is_negative(x);
  const Value exponent = b.sub(exponent_field(x), format.bias());
  const Value digits = b.bit_or((x << format.exponent_bits).top(), 0x80000000);
  const Value unbounded =
      b.select(b.sless(31, exponent), ir::kAllOnes, b.shr(digits, b.bit_and(b.bit_not(exponent), 31)));
  const Value size = b.select(b.logical_or(b.sless(exponent, 0), is_nan(x)), 0, unbounded);
  if (!is_signed) return b.select(negative, 0, size);
  return b.select(negative, b.sub(0, b.umin(size, 0x80000000)), b.umin(size, 0x7fffffff));
}

}  // namespace shaderd::fp
