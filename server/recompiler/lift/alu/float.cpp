// Vector arithmetic on halves, singles and doubles.

#include <limits>

#include "recompiler/ir/image.h"
#include "recompiler/ir/soft_float.h"
#include "recompiler/lift/alu/operation.h"

namespace shaderd::alu {
namespace {

using fp::Parameters;
using fp::Software;
using fp::Width;
using ir::Op;

Value has_exponent(const Software& s, const Wide& x) {
  return s.b.logical_and(s.is_finite(x), s.b.logical_not(s.is_zero(x)));
}

Value frexp_mantissa(const Software& s, const Parameters& p) {
  const Wide x = s.input(p[0]);
  const Wide fraction = (s.unpack(x).significand << 1) >> (s.format.exponent_bits + 1);
  const Wide mantissa = s.with_sign(s.is_negative(x), fraction | s.constant(s.format.power_of_two(-1)));
  return select(has_exponent(s, x), mantissa, s.nan_or(x, x)).value();
}

Value frexp_exponent(const Software& s, const Parameters& p) {
  const Wide x = s.input(p[0]);
  return s.b.select(has_exponent(s, x), s.b.add(s.unpack(x).exponent, 1), 0);
}

constexpr auto kMantissa = fp::software_routines<frexp_mantissa>("frexp_mantissa", "f:fu");
constexpr auto kExponent = fp::software_routines<frexp_exponent>("frexp_exponent", "u:fu");

// The guest's operations at one width and in one MODE.
class Arithmetic {
 public:
  Arithmetic(ir::Builder& builder, Width width, Value mode) : b(builder), width_(width), mode_(mode) {}

  Arithmetic flushing() const { return {b, width_, b.bit_and(mode_, ~format_of(width_).denormals())}; }

  Value apply(Op op, Value x) const { return b.emit(op, with(width_), x, mode_); }
  Value add(Value x, ir::Arg y) const { return b.guest_add(with(width_), x, y, mode_); }
  Value sub(Value x, Value y) const { return b.guest_sub(with(width_), x, y, mode_); }
  Value mul(Value x, ir::Arg y) const { return b.guest_mul(with(width_), x, y, mode_); }
  Value fma(Value x, Value y, Value z) const { return b.guest_fma(with(width_), x, y, z, mode_); }
  Value min(Value x, Value y) const { return b.guest_min(with(width_), x, y, mode_); }
  Value max(Value x, Value y) const { return b.guest_max(with(width_), x, y, mode_); }
  Value equal(Value x, ir::Arg y) const { return b.guest_equal(with(width_), x, y, mode_); }
  Value less(ir::Arg x, ir::Arg y) const { return b.guest_less(with(width_), x, y, mode_); }
  Value at_most(Value x, Value y) const { return b.guest_less_equal(with(width_), x, y, mode_); }

  // Direct3D 9's rule, that zero times anything is zero.
  Value either_is_zero(Value x, Value y) const {
    const Value first = equal(x, 0.0F);
    return b.logical_or(first, equal(y, 0.0F));
  }
  Value legacy_mul(Value x, Value y) const {
    const Value product = mul(x, y);
    return b.select(either_is_zero(x, y), 0.0F, product);
  }
  Value legacy_fma(Value x, Value y, Value z) const {
    const Value zero = either_is_zero(x, y);
    const Value factor = b.select(zero, 0.0F, x);
    return fma(factor, b.select(zero, 0.0F, y), z);
  }

  Value median(Value x, Value y, Value z) const;
  // A function that may be infinite at a finite point.
  Value unbounded(Op op, Value x) const;

 private:
  bool is_number(Value value) const {
    return (b.constant_of(value).value_or(~0U) & ~fp::kSingle.sign()) <= fp::kSingle.infinity();
  }

  ir::Builder& b;
  const Width width_;
  const Value mode_;
};

// With a NaN among them it is the least, which a clamp between constants gives by itself.
Value Arithmetic::median(Value x, Value y, Value z) const {
  if ((b.constant_of(mode_).value_or(fp::kIeee) & fp::kIeee) == 0) {
    for (const auto& [value, p, q] : {std::array{x, y, z}, std::array{y, x, z}, std::array{z, x, y}}) {
      if (!is_number(p) || !is_number(q)) continue;
      const Value raised = max(value, min(p, q));
      return min(raised, max(p, q));
    }
  }
  const Value lower = min(x, y);
  const Value least = min(lower, z);
  const Value middle = max(lower, min(max(x, y), z));
  Value unordered = ir::kFalse;
  for (const Value value : {x, y, z}) unordered = b.logical_or(unordered, b.is_nan(value));
  return b.select(unordered, least, middle);
}

// FP16_OVFL counts that as an overflow.
Value Arithmetic::unbounded(Op op, Value x) const {
  constexpr float kLargestHalf = 65504.0F;
  const Value result = apply(op, x);
  if (width_ != Width::Half) return result;
  const Value saturates = b.not_equal(b.bit_and(mode_, fp::kHalfOverflow), 0);
  const Value from_finite = b.logical_and(saturates, b.fless_equal(b.fabs(x), kLargestHalf));
  const Value overflows = b.logical_and(from_finite, b.fless(kLargestHalf, b.fabs(result)));
  return b.select(overflows, b.fclamp(result, -kLargestHalf, kLargestHalf), result);
}

Value cube(const Operation& op, const Arithmetic& a) {
  ir::Builder& b = op.b;
  const auto negated = [&](Value value) { return b.bit_xor(value, fp::kSingle.sign()); };
  const auto size = [&](Value value) { return b.bit_and(value, ~fp::kSingle.sign()); };
  const Value z_beats_x = a.at_most(size(op.x), size(op.z));
  const Value z_is_major = b.logical_and(z_beats_x, a.at_most(size(op.y), size(op.z)));
  const Value y_beats_x = a.at_most(size(op.x), size(op.y));
  const auto by_axis = [&](ir::Arg x, ir::Arg y, ir::Arg z) {
    return b.select(z_is_major, z, b.select(y_beats_x, y, x));
  };

  const Value major = by_axis(op.x, op.y, op.z);
  const Value backward = a.less(major, 0.0F);
  const auto as = [&](ir::CubePart part, Value result) {
    return b.of_direction({part}, result, b.vector({.type = ir::Type::Vector3}, op.x, op.y, op.z));
  };
  switch (op.opcode) {
  case Opcode::v_cubeid_f32:
    return as(ir::kCubeFace, b.select(backward, by_axis(1.0F, 3.0F, 5.0F), by_axis(0.0F, 2.0F, 4.0F)));
  case Opcode::v_cubesc_f32:
    return as(ir::kCubeS,
              b.select(backward, by_axis(op.z, op.x, negated(op.x)), by_axis(negated(op.z), op.x, op.x)));
  case Opcode::v_cubetc_f32:
    return as(ir::kCubeT, by_axis(negated(op.y), b.select(backward, negated(op.z), op.z), negated(op.y)));
  default: return as(ir::kCubeMajor, a.add(a.mul(major, 2.0F), 0.0F));  // the sum gives a zero its sign
  }
}

// The exponent of a specular highlight, for Direct3D 9's lit instruction.
Value lighting_product(const Operation& op, const Arithmetic& a) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const Value has_base = a.less(kLowest, op.y);
  const Value lit = op.b.logical_and(has_base, a.less(0.0F, op.z));
  return op.b.select(lit, a.legacy_mul(op.x, op.y), kLowest);
}

Value dot_product(const Operation& op, const Arithmetic& a) {
  const Wide x(op.b, op.x);
  const Wide y(op.b, op.y);
  const Value low = a.mul(x[0], y[0]);
  return a.add(a.add(low, a.mul(x[1], y[1])), op.z);
}

// A single holds any half times a power of two that is this close to one, and the next would round the same.
Value scale_half(const Operation& op) {
  ir::Builder& b = op.b;
  const Value exponent = b.smin(b.smax(op.y, -64), 64);
  return b.guest_mul(with(Width::Half), op.x, b.add(b.shl(exponent, 23), 1.0F), op.mode);
}

// Whether an output modifier works even where results keep their denormals.
bool always_scales(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kOpcodes{v_cubeid_f32, v_cubesc_f32,    v_cubetc_f32, v_cubema_f32,
                                v_rcp_f32,    v_rcp_iflag_f32, v_rsq_f32,    v_sqrt_f32,
                                v_log_f32,    v_exp_f32,       v_cos_f32};
  return std::ranges::count(kOpcodes, opcode) != 0;
}

}  // namespace

// The hardware ignores the modifier in IEEE mode and where results keep their denormals. It loses the sign
// of zero.
Value scale_result(const Operation& op, Width width, unsigned omod, Value result) {
  ir::Builder& b = op.b;
  const Value mode = b.bit_and(op.mode, always_scales(op.opcode) ? ~fp::kSingle.keeps_outputs() : ~0U);
  const Value applies = b.equal(b.bit_and(mode, fp::kIeee | format_of(width).keeps_outputs()), 0);
  if (applies == ir::kFalse) return result;

  const fp::Format& format = width == Width::Double ? fp::kDouble : fp::kSingle;
  const auto constant = [&](uint64_t bits) { return Wide::constant(b, format.words(), bits).value(); };
  const auto rounded = [&](Value x) {
    return width == Width::Half ? b.guest_widen(b.guest_narrow(x, mode), mode) : x;
  };
  const Arithmetic a(b, width, mode);
  const Value scaled = rounded(a.mul(rounded(result), constant(format.power_of_two(omod == 3 ? -1 : omod))));
  const Value unsigned_zero =
      Arithmetic(b, width, b.bit_and(mode, ~fp::kRoundingBits)).add(scaled, constant(0));
  return select(applies, Wide(b, unsigned_zero), Wide(b, result)).value();
}

Value float_result(Operation& op) {
  using enum Opcode;
  ir::Builder& b = op.b;
  const Width width = width_of(op.info().src[0]);
  const Arithmetic a(b, width, op.mode);
  const Value x = op.x;
  const Value y = op.y;
  const Value z = op.z;
  const auto chosen = [&](Value source) {
    op.passes_source = true;
    return source;
  };
  // clang-format off
  switch (op.opcode) {
  case v_add_f16: case v_add_f32: case v_add_f64: return a.add(x, y);
  case v_sub_f16: case v_sub_f32: return a.sub(x, y);
  case v_subrev_f16: case v_subrev_f32: return a.sub(y, x);
  case v_mul_f16: case v_mul_f32: case v_mul_f64: return a.mul(x, y);
  case v_fma_f16: case v_fmac_f16: case v_fmamk_f16: case v_fmaak_f16:
  case v_fma_f32: case v_fmac_f32: case v_fmamk_f32: case v_fmaak_f32: case v_fma_f64:
  case v_fma_mix_f32: return a.fma(x, y, z);
  case v_fma_mixlo_f16: case v_fma_mixhi_f16: return b.guest_mixed_fma(x, y, z, op.mode);
  // These round the product, and flush denormals in every mode.
  case v_mad_f32: case v_mac_f32: case v_madmk_f32: case v_madak_f32: {
    const Arithmetic flushing = a.flushing();
    return flushing.add(flushing.mul(x, y), z);
  }
  case v_mad_legacy_f32: case v_mac_legacy_f32: return a.flushing().add(a.flushing().legacy_mul(x, y), z);
  case v_fma_legacy_f32: case v_fmac_legacy_f32: return a.legacy_fma(x, y, z);
  case v_mul_legacy_f32: return a.legacy_mul(x, y);
  case v_mullit_f32: return lighting_product(op, a);
  case v_dot2_f32_f16: case v_dot2c_f32_f16: return dot_product(op, a.flushing());

  case v_min_f16: case v_min_f32: case v_min_f64: return chosen(a.min(x, y));
  case v_max_f16: case v_max_f32: case v_max_f64: return chosen(a.max(x, y));
  case v_min3_f16: case v_min3_f32: return chosen(a.min(a.min(x, y), z));
  case v_max3_f16: case v_max3_f32: return chosen(a.max(a.max(x, y), z));
  case v_med3_f16: case v_med3_f32: return chosen(a.median(x, y, z));
  case v_cubeid_f32: case v_cubesc_f32: case v_cubetc_f32: case v_cubema_f32: return cube(op, a.flushing());

  case v_floor_f16: case v_floor_f32: case v_floor_f64: return a.apply(Op::GuestFloor, x);
  case v_ceil_f16: case v_ceil_f32: case v_ceil_f64: return a.apply(Op::GuestCeil, x);
  case v_trunc_f16: case v_trunc_f32: case v_trunc_f64: return a.apply(Op::GuestTrunc, x);
  case v_rndne_f16: case v_rndne_f32: case v_rndne_f64: return a.apply(Op::GuestRoundEven, x);
  case v_fract_f16: case v_fract_f32: case v_fract_f64: return a.apply(Op::GuestFract, x);
  case v_rcp_f16: case v_rcp_f32: case v_rcp_f64: case v_rcp_iflag_f32: return a.unbounded(Op::GuestRcp, x);
  case v_rsq_f16: case v_rsq_f32: case v_rsq_f64: return a.unbounded(Op::GuestRsq, x);
  case v_sqrt_f16: case v_sqrt_f32: case v_sqrt_f64: return a.apply(Op::GuestSqrt, x);
  case v_exp_f16: case v_exp_f32: return a.unbounded(Op::GuestExp, x);
  case v_log_f16: case v_log_f32: return a.unbounded(Op::GuestLog, x);
  case v_sin_f16: case v_sin_f32: return a.apply(Op::GuestSin, x);
  case v_cos_f16: case v_cos_f32: return a.apply(Op::GuestCos, x);

  case v_ldexp_f16: return scale_half(op);
  case v_ldexp_f32: case v_ldexp_f64: return b.guest_ldexp(with(width), x, y, op.mode);
  case v_frexp_mant_f16: case v_frexp_mant_f32: case v_frexp_mant_f64: return b.call(kMantissa[width], x, op.mode);
  case v_frexp_exp_i16_f16: case v_frexp_exp_i32_f32: case v_frexp_exp_i32_f64: return b.call(kExponent[width], x, op.mode);
  default: return division_result(op);
  }
  // clang-format on
}

}  // namespace shaderd::alu
