#include "recompiler/lower/float/native.h"

#include <algorithm>
#include <limits>

#include "recompiler/ir/soft_float.h"

namespace shaderd::fp {
namespace {

using ir::Builder;
using ir::Op;
using ir::Type;

constexpr uint32_t kSign = kSingle.sign();
constexpr uint32_t kNan = kSingle.default_nan();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr float kLeastNormal = std::numeric_limits<float>::min();

Value flush_if(Builder& b, Value tiny, Value x) { return b.select(tiny, b.bit_and(x, kSign), x); }

// A host that has flushed `x` already, or that flushes the comparison's operand, gives the same.
Value flush(Builder& b, Value x) { return flush_if(b, b.fless(b.fabs(x), kLeastNormal), x); }

Value flush_alone(Builder& b, const Parameters& p) { return flush(b, p[0]); }

template <Op Operation>
Value flushed_sum(Builder& b, const Parameters& p) {
  return flush(b, b.emit(Operation, {}, p));
}

// A host that keeps denormals rounds a tiny product coarsely, perhaps up to a normal number. Twice the
// product still has every bit.
template <Op Operation>
Value flushed_product(Builder& b, const Parameters& p) {
  Parameters doubled = p;
  doubled[0] = b.fadd(p[0], p[0]);
  if (p[2]) doubled[2] = b.fadd(p[2], p[2]);
  const Value tiny = b.fless(b.fabs(b.emit(Operation, {}, doubled)), 2 * kLeastNormal);
  return flush_if(b, tiny, b.emit(Operation, {}, p));
}

// The true result, which is `rounded` plus `error`, with the lowest bit set if it is inexact (Boldo and
// Melquiond's rounding to odd).
Wide rounded_to_odd(Builder& b, Value rounded, Value error) {
  const bool doubles = b[rounded].type == Type::Double;
  const auto bits_of = [&](Value v) {
    if (!doubles) return Wide::word(b, v);
    const Value low = b.double_word({0}, v);
    return Wide(b, low, b.double_word({1}, v));
  };
  const Value inexact = b.fless(doubles ? b.pack_double(0, 0) : ir::kZero, b.fabs(error));
  const Wide nearest = bits_of(rounded);
  const Wide truncated =
      nearest - select((nearest ^ bits_of(error)).negative(), nearest.like(1), nearest.like(0));
  return select(inexact, truncated | nearest.like(1), nearest);
}

// A rounded result, and what it lacks of the true one.
struct Exact {
  Value rounded;
  Value error;
};

// Knuth's TwoSum.
Exact exact_sum(Builder& b, Value x, Value y) {
  const Value sum = b.fadd(x, y);
  const Value y_part = b.fsub(sum, x);
  const Value x_error = b.fsub(x, b.fsub(sum, y_part));
  return {sum, b.fadd(x_error, b.fsub(y, y_part))};
}

// Dekker's, of singles. Each is cut into halves of 12 bits, whose products are exact.
Exact exact_product(Builder& b, Value x, Value y) {
  const auto halves_of = [&](Value whole) {
    const Value high = b.bit_and(whole, ~0xfffU);
    return std::array{high, b.fsub(whole, high)};
  };
  const Value product = b.fmul(x, y);
  const auto x_halves = halves_of(x);
  const auto y_halves = halves_of(y);
  Value error = b.fnegate(product);
  for (const Value x_half : x_halves) {
    for (const Value y_half : y_halves) error = b.fadd(error, b.fmul(x_half, y_half));
  }
  return {product, error};
}

Wide odd_sum(Builder& b, Value x, Value y) {
  const auto [sum, error] = exact_sum(b, x, y);
  return rounded_to_odd(b, sum, error);
}

Value flushed_to_single(Builder& b, const Parameters& p) {
  // The least number that rounds to a normal single.
  constexpr auto kThreshold = std::bit_cast<uint64_t>(0x1.ffffffp-127);
  return flush_if(b, b.fless(b.fabs(p[0]), b.pack_double(kThreshold, kThreshold >> 32)), b.to_single(p[0]));
}

Value fma_by_doubles(Builder& b, const Parameters& p) {
  const Value x = b.to_double(p[0]);
  const Value product = b.fmul(x, b.to_double(p[1]));
  const Wide sum = odd_sum(b, product, b.to_double(p[2]));
  return flushed_to_single(b, {b.pack_double(sum[0], sum[1])});
}

// Only the exponent's field changes, unless the result leaves the normal numbers.
Value ldexp(Builder& b, const Parameters& p) {
  constexpr int kTop = 2 * kSingle.bias() + 1;
  const Value field = b.ufield(p[0], kSingle.fraction_bits, kSingle.exponent_bits);
  const Value sum = b.smin(b.smax(b.add(field, b.smin(p[1], kTop)), 0), kTop);
  const auto is_normal = [&](Value exponent) { return b.uless(b.sub(exponent, 1), kTop - 1); };
  const Value rest = b.select(is_normal(sum), p[0], b.bit_and(p[0], kSign));
  return b.select(is_normal(field), b.insert_field(rest, sum, kSingle.fraction_bits, kSingle.exponent_bits),
                  p[0]);
}

// Boldo and Melquiond's, on operands that are scaled so that the factors lie between 1 and 2.
Value fma_by_singles(Builder& b, const Parameters& p) {
  constexpr int kBias = kSingle.bias(), kTop = 2 * kBias + 1;
  // Beside such a product, an addend below the first only breaks ties, and one from the second on is the
  // result.
  constexpr int kTiny = kBias - 60, kHuge = kBias + 28;
  const auto exponent_of = [&](Value v) { return b.ufield(v, kSingle.fraction_bits, kSingle.exponent_bits); };
  const auto with_exponent = [&](Value v, ir::Arg exponent) {
    return b.insert_field(v, exponent, kSingle.fraction_bits, kSingle.exponent_bits);
  };
  const auto [x, y, z, unused] = p;
  const Value x_exponent = exponent_of(x), y_exponent = exponent_of(y), z_exponent = exponent_of(z);
  const Value scale = b.sub(b.add(x_exponent, y_exponent), 2 * kBias);
  const Value has_addend = b.not_equal(z_exponent, 0);
  const Value addend_exponent = b.select(has_addend, b.smax(b.sub(z_exponent, scale), kTiny), 0);

  const Value x_scaled = with_exponent(x, kBias);
  const Exact product = exact_product(b, x_scaled, with_exponent(y, kBias));
  const Exact sum = exact_sum(b, product.rounded, with_exponent(z, addend_exponent));
  const Value scaled = b.fadd(sum.rounded, odd_sum(b, sum.error, product.error)[0]);
  const Value ordinary = b.select(b.uless(addend_exponent, kHuge), ldexp(b, {scaled, scale}), z);

  // The host's own sum does for zero factors, infinities and NaNs, unless its product overflows.
  const Value x_below = b.sub(x_exponent, 1);
  const Value has_normal_factors = b.uless(b.umax(x_below, b.sub(y_exponent, 1)), kTop - 1);
  const Value special = b.fadd(b.select(has_normal_factors, 0.0F, b.fmul(x, y)), z);
  return b.select(b.logical_and(has_normal_factors, b.uless(z_exponent, kTop)), ordinary, special);
}

// A product that a single cannot hold in full is far too small or too large for a half.
Value half_product(Builder& b, const Parameters& p) {
  const Value product = b.fmul(p[0], p[1]);
  const Value odd = rounded_to_odd(b, product, b.fma(p[0], p[1], b.fnegate(product)))[0];
  const Value is_zero = b.logical_or(b.fequal(p[0], 0.0F), b.fequal(p[1], 0.0F));
  return b.select(is_zero, b.fadd(product, p[2]), odd);
}

// The error of an fma is Boldo and Muller's. It counts only for a result within a half's reach.
Value half_fma(Builder& b, const Parameters& p) {
  const auto [x, y, z, unused] = p;
  const Value nearest = b.fma(x, y, z);
  const Value product = b.fmul(x, y);
  const Exact low = exact_sum(b, z, b.fma(x, y, b.fnegate(product)));
  const Exact high = exact_sum(b, product, low.rounded);
  const Value error = b.fadd(b.fadd(b.fsub(high.rounded, nearest), high.error), low.error);

  // A tiny product may lose bits to a flush, but then it is the whole error, and only its sign matters.
  const Value x_is_zero = b.fequal(x, 0.0F);
  const Value is_zero = b.logical_or(x_is_zero, b.fequal(y, 0.0F));
  const Value sign = b.select(is_zero, 0.0F, b.bit_or(b.bit_and(b.bit_xor(x, y), kSign), 1.0F));
  const Value odd = rounded_to_odd(b, nearest, b.select(b.fless(b.fabs(product), 0x1p-70F), sign, error))[0];
  const Value size = b.fabs(nearest);
  const Value is_large_enough = b.fless(0x1p-30F, size);
  return b.select(b.logical_and(is_large_enough, b.fless(size, 0x1p17F)), odd, nearest);
}

Value half_sum(Builder& b, const Parameters& p) {
  const auto [x, y, mode, unused] = p;
  const Value sum = odd_sum(b, x, y)[0];
  const Value downward = b.equal(b.ufield(mode, kHalf.rounding_shift, 2), +kDownward);
  return b.select(b.logical_and(downward, b.fequal(sum, 0.0F)), b.bit_and(b.bit_or(x, y), kSign), sum);
}

// Vulkan says nothing of a division by zero, a root of a negative number or the logarithm of either.
Value infinite_at_zero(Builder& b, Value x, Value otherwise) {
  return b.select(b.fequal(x, 0.0F), b.bit_or(x, kInfinity), otherwise);
}

Value nan_below_zero(Builder& b, Value x, Value otherwise) {
  return b.select(b.fless_equal(0.0F, x), otherwise, kNan);
}

Value rcp(Builder& b, const Parameters& p) { return infinite_at_zero(b, p[0], flush(b, b.fdiv(1.0F, p[0]))); }

// One step of Newton's method, from the 2.5 ulp that Vulkan allows to within one. Not for huge operands.
Value refined_rcp(Builder& b, const Parameters& p) {
  const Value estimate = b.fdiv(1.0F, p[0]);
  return infinite_at_zero(b, p[0], b.fma(b.fma(b.fnegate(p[0]), estimate, 1.0F), estimate, estimate));
}

Value rsq(Builder& b, const Parameters& p) {
  return infinite_at_zero(b, p[0], nan_below_zero(b, p[0], b.inverse_sqrt(p[0])));
}

Value sqrt(Builder& b, const Parameters& p) { return nan_below_zero(b, p[0], b.sqrt(p[0])); }

Value exp(Builder& b, const Parameters& p) { return b.select(b.fless(p[0], -126.0F), 0.0F, b.exp2(p[0])); }

// The highest coefficient comes first.
Value polynomial(Builder& b, Value x, std::initializer_list<float> coefficients) {
  Value sum;
  for (const float coefficient : coefficients)
    sum = sum ? b.fma(sum, x, coefficient) : b.value_of(coefficient);
  return sum;
}

// Vulkan bounds only the absolute error near one, where a minimax polynomial takes over, within two ulp. A
// series in a ratio would be shorter, but a GPU has few units that divide, and powers keep those busy.
Value bare_log(Builder& b, const Parameters& p) {
  const Value excess = b.fsub(p[0], 1.0F);
  const Value series =
      b.fmul(excess, polynomial(b, excess,
                                {0.127665937F, -0.209361598F, 0.216008618F, -0.238682598F, 0.287862778F,
                                 -0.360712975F, 0.480912328F, -0.721347272F, 1.44269502F}));
  // From 0.7 to 1.42, outside which the result is at least a half in size.
  return b.select(b.fless(b.fabs(b.fsub(p[0], 1.06F)), 0.36F), series, b.log2(p[0]));
}

Value log(Builder& b, const Parameters& p) {
  const Value logarithm = bare_log(b, p);
  return b.select(b.fequal(p[0], 0.0F), -kInfinity, nan_below_zero(b, p[0], logarithm));
}

// Of at most a quarter turn either way. Vulkan bounds only the absolute error of its sine, so this is a
// minimax polynomial, within about three ulp. Fused or not, it gives one at its peak and never more.
Value sine_near_zero(Builder& b, Value turns) {
  return b.fmul(turns, polynomial(b, b.fmul(turns, turns),
                                  {39.710022F, -76.5748749F, 81.6021652F, -41.3416786F, 6.28318548F}));
}

Value sin(Builder& b, const Parameters& p) {
  const Value turns = part_of_turn(b, p[0]);
  return sine_near_zero(b, b.fmax(b.fmin(turns, b.fsub(0.5F, turns)), b.fsub(-0.5F, turns)));
}

Value cos(Builder& b, const Parameters& p) {
  return sine_near_zero(b, b.fsub(0.25F, b.fabs(part_of_turn(b, p[0]))));
}

// A small negative number would round up to one.
template <unsigned FractionBits>
Value fract(Builder& b, const Parameters& p) {
  constexpr float kBelowOne = 1.0F - 1.0F / (2 << FractionBits);
  const Value difference = b.fsub(p[0], b.floor(p[0]));
  return b.select(b.fless(kBelowOne, difference), kBelowOne, difference);
}

// UnpackHalf2x16 may flush denormals, and loses whether a NaN signals.
Value widen(Builder& b, const Parameters& p) {
  constexpr uint32_t kRebias = kSingle.one() - (kHalf.one() << 13);
  const Value size = b.bit_and(p[0], kHalf.sign() - 1);
  const Value normal =
      b.add(b.shl(size, 13), b.select(b.uless(size, kHalf.infinity()), kRebias, 2 * kRebias));
  const Value unit = b.select(b.equal(b.bit_and(p[1], kHalf.keeps_inputs()), 0), 0.0F, 0x1p-24F);
  const Value magnitude =
      b.select(b.uless(size, kHalf.least_normal()), b.fmul(b.u_to_float(size), unit), normal);
  return b.bit_or(magnitude, b.bit_and(b.shl(p[0], 16), kSign));
}

// Operands that compare equal differ at most in the sign of zero, which the host may ignore.
template <Op Choose, Op Combine>
Value extreme(Builder& b, const Parameters& p) {
  const auto by_comparison = [&] {
    const Value is_passed = Choose == Op::FMax ? b.fless(p[0], p[1]) : b.fless(p[1], p[0]);
    return b.select(b.logical_or(is_passed, b.is_nan(p[0])), p[1], p[0]);
  };
  const Value chosen =
      b.host_has(Quirk::NegativeZeroExtreme) ? by_comparison() : b.emit(Choose, {}, p[0], p[1]);
  return b.select(b.fequal(p[0], p[1]), b.emit(Combine, {}, p[0], p[1]), chosen);
}

Value to_unsigned(Builder& b, const Parameters& p) {
  const Value inside = b.float_to_u(b.select(b.fless(0.0F, p[0]), p[0], 0.0F));
  return b.select(b.fless_equal(0x1p32F, p[0]), ir::kAllOnes, inside);
}

Value to_signed(Builder& b, const Parameters& p) {
  const Value limit = b.select(b.is_nan(p[0]), 0, b.bit_xor(b.sar(p[0], 31), 0x7fffffff));
  return b.select(b.fless(b.fabs(p[0]), 0x1p31F), b.float_to_s(p[0]), limit);
}

// The signature is as in ops.def.
constexpr ir::Routine routine(const char* name, std::string_view signature,
                              Value (*build)(Builder&, const Parameters&)) {
  ir::Routine result{name, Type::Word, {}, build, signature[0] == 's'};
  for (size_t i = 2; i < signature.size(); ++i) {
    result.parameters[i - 2] = ir::type_for(signature[i]);
    result.float_parameters[i - 2] = signature[i] == 's';
  }
  return result;
}

// In the order of Native.
constexpr std::array kRoutines{
    routine("flush", "s:s", flush_alone),
    routine("flushed_add", "s:ss", flushed_sum<Op::FAdd>),
    routine("flushed_sub", "s:ss", flushed_sum<Op::FSub>),
    routine("flushed_mul", "s:ss", flushed_product<Op::FMul>),
    routine("flushed_fma", "s:sss", flushed_product<Op::Fma>),
    routine("fma_by_doubles", "s:sss", fma_by_doubles),
    routine("fma_by_singles", "s:sss", fma_by_singles),
    routine("flushed_to_single", "s:d", flushed_to_single),
    routine("ldexp", "s:su", ldexp),
    routine("rcp", "s:s", rcp),
    routine("refined_rcp", "s:s", refined_rcp),
    routine("rsq", "s:s", rsq),
    routine("sqrt", "s:s", sqrt),
    routine("exp", "s:s", exp),
    routine("log", "s:s", log),
    routine("bare_log", "s:s", bare_log),
    routine("sin", "s:s", sin),
    routine("cos", "s:s", cos),
    routine("fract", "s:s", fract<kSingle.fraction_bits>),
    routine("half_fract", "s:s", fract<kHalf.fraction_bits>),
    routine("half_sum", "s:ssu", half_sum),
    routine("half_product", "s:sss", half_product),
    routine("half_fma", "s:sss", half_fma),
    routine("widen", "s:uu", widen),
    routine("min", "s:ss", extreme<Op::FMin, Op::Or>),
    routine("max", "s:ss", extreme<Op::FMax, Op::And>),
    routine("to_unsigned", "u:s", to_unsigned),
    routine("to_signed", "u:s", to_signed),
};
static_assert(kRoutines.size() == static_cast<size_t>(Native::ToSigned) + 1);

}  // namespace

// Adding zero lets the difference keep the sign of -0.
Value part_of_turn(Builder& b, Value x) { return b.fsub(x, b.fadd(b.round_even(x), 0.0F)); }

const ir::Routine& routine_of(Native native) { return kRoutines[static_cast<size_t>(native)]; }

bool never_gives_denormal(const ir::Routine& routine) {
  return std::any_of(kRoutines.data(), &routine_of(Native::Min),
                     [&](const ir::Routine& known) { return &known == &routine; });
}

}  // namespace shaderd::fp
