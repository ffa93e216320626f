// Conversions to, from and between floats.

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/soft_float.h"
#include "recompiler/lift/alu/operation.h"
#include "recompiler/support/refusal.h"

namespace shaderd::alu {
namespace {

using fp::Software;
using fp::Width;

constexpr ir::With kOfDouble = with(Width::Double);
constexpr ir::With kToDouble{kOfDouble.imm, ir::Type::Vector2};

// x, its least value, and what one becomes. A NaN gives zero.
Value build_normalise(ir::Builder& b, const std::array<Value, 4>& parameters) {
  const auto [x, least, top, unused] = parameters;
  return b.float_to_s(ir::quantise(b, b.fclamp(b.select(b.is_nan(x), 0.0F, x), least, 1.0F), top));
}

constexpr ir::Routine kNormalise{
    "normalise",     ir::Type::Word, {ir::Type::Word, ir::Type::Word, ir::Type::Word},
    build_normalise, false,          {true, true, true}};

// To 16 bits.
Value normalised(ir::Builder& b, Value x, bool is_signed) {
  return is_signed ? b.call(kNormalise, x, -1.0F, 32767.0F) : b.call(kNormalise, x, 0.0F, 65535.0F);
}

Value normalised_pair(const Operation& op, bool is_signed) {
  const Value low = normalised(op.b, op.x, is_signed);
  return pack_halves(op.b, low, normalised(op.b, op.y, is_signed));
}

Value half_pair_toward_zero(const Operation& op) {
  const Value mode = op.b.bit_or(op.mode, fp::kHalf.rounding());
  const Value low = op.b.guest_narrow(op.x, mode);
  return pack_halves(op.b, low, op.b.guest_narrow(op.y, mode));
}

// The half's own bits, unless MODE flushes it or makes it quiet.
Value moved_half(const Operation& op, Value bits) {
  const Software s(op.b, fp::kHalf, op.mode);
  const Wide half = s.input(op.b.bit_and(bits, 0xffff));
  const bool may_quieten = (op.b.constant_of(op.mode).value_or(fp::kIeee) & fp::kIeee) != 0;
  return (may_quieten ? s.nan_or(half, half) : half).value();
}

// `whole` is what the source rounds to. A NaN saturates by its sign.
Value saturating_nan(const Operation& op, Value whole) {
  ir::Builder& b = op.b;
  const Value converted = b.guest_to_s(whole, op.mode);
  const Value is_nan = b.is_nan(op.x);
  return b.select(is_nan, b.add(b.shr(op.x, 31), INT32_MAX), converted);
}

// The floor of x + 0.5, without the rounding that the sum would suffer.
Value round_half_up(const Operation& op) {
  ir::Builder& b = op.b;
  const Value floor = b.floor(op.x);
  const Value upper = b.fless_equal(0.5F, b.fsub(op.x, floor));
  return b.select(upper, b.fadd(floor, 1.0F), floor);
}

Value insert_byte(const Operation& op) {
  ir::Builder& b = op.b;
  const Value rounding = b.bit_and(op.mode, fp::kSingle.rounding());
  const Value directed = b.select(b.equal(rounding, +fp::kUpward), b.guest_ceil(op.x, op.mode), op.x);
  const Value rounded = b.select(b.equal(rounding, +fp::kNearestEven), b.round_even(op.x), directed);
  const Value byte = b.umin(b.guest_to_u(rounded, op.mode), 255);
  return b.insert_field(op.z, byte, b.shl(b.bit_and(op.y, 3), 3), 8);
}

}  // namespace

Value conversion_result(Operation& op) {
  using enum Opcode;
  ir::Builder& b = op.b;
  const Value x = op.x;
  const Value mode = op.mode;
  switch (op.opcode) {
  // Reading and writing a half convert it.
  case v_cvt_f32_f16:
  case v_cvt_f16_f32: return x;
  case v_cvt_f64_f32: return b.guest_resize(kToDouble, x, mode);
  case v_cvt_f32_f64: return b.guest_resize(x, mode);
  case v_pack_b32_f16: {
    const Value low = moved_half(op, x);
    return pack_halves(b, low, moved_half(op, op.y));
  }
  case v_cvt_pkrtz_f16_f32: return half_pair_toward_zero(op);

  case v_cvt_f16_u16: return b.u_to_float(x);
  case v_cvt_f16_i16: return b.s_to_float(x);
  case v_cvt_f32_u32: return b.guest_from_u(x, mode);
  case v_cvt_f32_i32: return b.guest_from_s(x, mode);
  case v_cvt_f64_u32: return b.guest_from_u(kToDouble, x, mode);
  case v_cvt_f64_i32: return b.guest_from_s(kToDouble, x, mode);
  case v_cvt_f32_ubyte0: return b.u_to_float(b.ufield(x, 0, 8));
  case v_cvt_f32_ubyte1: return b.u_to_float(b.ufield(x, 8, 8));
  case v_cvt_f32_ubyte2: return b.u_to_float(b.ufield(x, 16, 8));
  case v_cvt_f32_ubyte3: return b.u_to_float(b.shr(x, 24));
  case v_cvt_off_f32_i4: return b.fmul(b.s_to_float(b.sfield(x, 0, 4)), 0.0625F);

  case v_cvt_u16_f16: return b.umin(b.guest_to_u(x, mode), 0xffff);
  case v_cvt_i16_f16: return b.smin(b.smax(b.guest_to_s(x, mode), -0x8000), 0x7fff);
  case v_cvt_u32_f32: return b.guest_to_u(x, mode);
  case v_cvt_i32_f32: return b.guest_to_s(x, mode);
  case v_cvt_u32_f64: return b.guest_to_u(kOfDouble, x, mode);
  case v_cvt_i32_f64: return b.guest_to_s(kOfDouble, x, mode);
  case v_cvt_flr_i32_f32: return saturating_nan(op, b.guest_floor(x, mode));
  case v_cvt_rpi_i32_f32: return saturating_nan(op, round_half_up(op));
  case v_cvt_pk_u8_f32: return insert_byte(op);

  case v_cvt_norm_u16_f16: return normalised(b, x, false);
  case v_cvt_norm_i16_f16: return normalised(b, x, true);
  case v_cvt_pknorm_u16_f16:
  case v_cvt_pknorm_u16_f32: return normalised_pair(op, false);
  case v_cvt_pknorm_i16_f16:
  case v_cvt_pknorm_i16_f32: return normalised_pair(op, true);
  default: refuse(ErrorCode::Internal, "{} is not vector arithmetic", op.info().name);
  }
}

}  // namespace shaderd::alu
