// The helpers around the guest's division and range reduction, which work on exponents.

#include "recompiler/ir/soft_float.h"
#include "recompiler/lift/alu/operation.h"

namespace shaderd::alu {
namespace {

using fp::Parameters;
using fp::Software;
using fp::Width;

// What v_div_scale multiplies by, as an exponent, and v_div_fmas undoes.
int step_of(const fp::Format& format) { return 2 * static_cast<int>(format.bits()); }

struct Scaling {
  Value exponent;
  // Whether only one of numerator and denominator is scaled, so that the quotient is too.
  Value lopsided;
};

// Chooses a scale that keeps the steps of a Newton-Raphson division clear of denormals. `x` is the
// numerator or the denominator.
Scaling choose_scaling(const Software& s, const Wide& x, const Wide& denominator, const Wide& numerator) {
  ir::Builder& b = s.b;
  const int step = step_of(s.format);
  const int bias = s.format.bias();
  const Value upper = s.exponent_field(numerator);
  const Value lower = s.exponent_field(denominator);
  const fp::Number n = s.unpack(numerator);
  const fp::Number d = s.unpack(denominator);
  const Value quotient =
      b.sub(b.sub(n.exponent, d.exponent), b.select(n.significand.less(d.significand), 1, 0));

  const Value huge_quotient = b.sless_equal((bias + 1) * 3 / 4, b.sub(upper, lower));
  const Value tiny_quotient = b.logical_and(b.sless(quotient, 1 - bias), s.is_finite(denominator));
  const Value tiny_denominator = b.equal(lower, 0);
  const Value tiny_reciprocal = b.logical_and(
      s.constant(s.format.power_of_two(bias - 1)).less(s.magnitude(denominator)), s.is_finite(denominator));
  const Value tiny_numerator = b.uless_equal(upper, s.format.bits() == 64 ? 53 : 23);

  const Value if_denominator = b.select(x.equals(denominator), step, 0);
  const Value if_numerator = b.select(x.equals(numerator), step, 0);
  Value exponent = b.select(tiny_quotient, if_numerator, b.select(tiny_numerator, step, 0));
  exponent = b.select(tiny_reciprocal, b.select(tiny_quotient, b.sub(0, if_denominator), -step), exponent);
  exponent = b.select(huge_quotient, if_denominator, b.select(tiny_denominator, step, exponent));
  return {exponent, b.logical_or(huge_quotient, tiny_quotient)};
}

Value has_zero(const Software& s, const Parameters& p) {
  return s.b.logical_or(s.is_zero(s.input(p[1])), s.is_zero(s.input(p[2])));
}

Value scale(const Software& s, const Parameters& p) {
  const Wide x = s.input(p[0]);
  const Scaling scaling = choose_scaling(s, x, s.input(p[1]), s.input(p[2]));
  return select(has_zero(s, p), s.constant(s.format.default_nan()), s.scale(x, scaling.exponent)).value();
}

Value scales_quotient(const Software& s, const Parameters& p) {
  const Scaling scaling = choose_scaling(s, s.input(p[0]), s.input(p[1]), s.input(p[2]));
  return s.b.logical_and(scaling.lopsided, s.b.logical_not(has_zero(s, p)));
}

// A routine has four parameters, so the mask rides in a bit of MODE that arithmetic does not read.
constexpr uint32_t kUndoScaling = 1U << 31;

// The addend is the scaled quotient, whose size tells which way it was scaled. No input is flushed.
Value fma_and_unscale(const Software& s, const Parameters& p) {
  ir::Builder& b = s.b;
  const int step = step_of(s.format);
  const Wide quotient(b, p[2]);
  const Value exponent = b.select(b.uless(s.format.bias(), s.exponent_field(quotient)), step, -step);
  const Value undo = b.not_equal(b.bit_and(s.mode, kUndoScaling), 0);
  return s.multiply_add(Wide(b, p[0]), Wide(b, p[1]), quotient, b.select(undo, exponent, 0)).value();
}

// The quotient is never flushed. One that is not finite, from operands that are, has overflowed.
Value fix_up(const Software& s, const Parameters& p) {
  ir::Builder& b = s.b;
  const fp::Format& format = s.format;
  const Wide quotient(b, p[0]);
  const Wide denominator = s.input(p[1]);
  const Wide numerator = s.input(p[2]);
  const Value negative = s.is_negative(denominator ^ numerator);

  const int least = -format.bias() - static_cast<int>(format.fraction_bits);
  const Value underflows = b.sless(b.sub(s.exponent_field(numerator), s.exponent_field(denominator)), least);
  const Wide out_of_range =
      s.round({negative, b.select(underflows, 2 * least, -2 * least), Wide::word(b, ir::kAllOnes)});
  Wide result = select(b.logical_or(underflows, b.logical_not(s.is_finite(quotient))), out_of_range,
                       s.with_sign(negative, s.magnitude(quotient)));
  const Value zero = b.logical_or(s.is_infinite(denominator), s.is_zero(numerator));
  const Value infinite = b.logical_or(s.is_zero(denominator), s.is_infinite(numerator));
  result = select(b.logical_or(zero, infinite),
                  s.with_sign(negative, select(zero, s.constant(0), s.constant(format.infinity()))), result);
  result = select(b.logical_and(zero, infinite), s.constant(format.default_nan()), result);
  return s.nan_or(numerator, s.nan_or(denominator, result)).value();
}

// The first 1,201 bits after the point.
constexpr std::array<uint32_t, 38> kTwoOverPi{
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b0000};

// The 53 bits of 2/pi that matter to an angle of this size, or a later run of as many, at their own weight.
Value segment_of_two_over_pi(const Software& s, const Parameters& p) {
  ir::Builder& b = s.b;
  const Value exponent = s.exponent_field(Wide(b, p[0]));
  const Value skipped = b.add(b.mul(b.bit_and(p[1], 31), 53), b.smax(b.sub(exponent, 1077), 0));
  const Value first = b.shr(skipped, 5);
  Wide window = Wide::constant(b, 4, 0);
  for (unsigned place = 0; place < 3; ++place) {
    Value& word = window[3 - place];
    for (unsigned i = place; i < kTwoOverPi.size(); ++i)
      word = b.select(b.equal(first, i - place), kTwoOverPi[i], word);
  }
  const Wide digits = (window << b.bit_and(skipped, 31)).slice(2, 2) & s.constant(~uint64_t{0} << 11);
  // The largest angles get a scaled segment, which would otherwise be a denormal.
  const Value weight = b.sub(b.select(b.uless(exponent, 1968), -1, 127), skipped);
  const Software truncating(b, s.format, b.bit_or(s.mode, s.format.rounding()));
  return truncating.round(s.normalise({ir::kFalse, weight, digits})).value();
}

constexpr auto kScale = fp::software_routines<scale>("div_scale", "f:fffu");
constexpr auto kScalesQuotient = fp::software_routines<scales_quotient>("div_scale_flag", "b:fffu");
constexpr auto kFmaAndUnscale = fp::software_routines<fma_and_unscale>("div_fmas", "f:fffu");
constexpr auto kFixUp = fp::software_routines<fix_up>("div_fixup", "f:fffu");

constexpr auto kSegment = fp::software_routine<Width::Double, segment_of_two_over_pi>("trig_preop", "f:fuu");

}  // namespace

Value division_result(Operation& op) {
  using enum Opcode;
  ir::Builder& b = op.b;
  const Width width = width_of(op.info().dst);
  switch (op.opcode) {
  case v_div_scale_f32:
  case v_div_scale_f64:
    op.carry = b.call(kScalesQuotient[width], op.x, op.y, op.z, op.mode);
    return b.call(kScale[width], op.x, op.y, op.z, op.mode);
  case v_div_fmas_f32:
  case v_div_fmas_f64: {
    const Value mode = b.bit_and(op.mode, ~kUndoScaling);
    return b.call(kFmaAndUnscale[width], op.x, op.y, op.z,
                  b.bit_or(mode, b.select(op.mask, kUndoScaling, 0)));
  }
  case v_div_fixup_f16:
    // An overflow becomes the largest single, which overflows again in the way that halves do.
    op.passes_source = true;
    return b.call(kFixUp.singles, op.x, op.y, op.z, b.bit_or(op.mode, fp::kSingle.rounding()));
  case v_div_fixup_f32:
  case v_div_fixup_f64: return b.call(kFixUp[width], op.x, op.y, op.z, op.mode);
  case v_trig_preop_f64: return b.call(kSegment, op.x, op.y, op.mode);
  default: return conversion_result(op);
  }
}

}  // namespace shaderd::alu
