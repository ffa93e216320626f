// Vector arithmetic and logic on integers of 16, 24, 32 and 64 bits.

#include "recompiler/lift/alu/operation.h"

namespace shaderd::alu {
namespace {

using ir::Op;

bool has_signed_result(const Operation& op) { return is_signed(op.info().dst); }

Value clamp_signed(ir::Builder& b, Value value, int32_t least, int32_t most) {
  return b.smin(b.smax(value, least), most);
}

// The limit that a signed result passes in the direction of `sign`'s top bit.
Value signed_limit(ir::Builder& b, Value sign) { return b.bit_xor(b.sar(sign, 31), 0x7fffffff); }

Value add_unsigned(Operation& op, Value x, Value y) {
  const auto [sum, carry] = add_with_carry(op.b, x, y, op.mask);
  op.carry = carry;
  return op.clamp ? op.b.select(carry, ir::kAllOnes, sum) : sum;
}

Value subtract_unsigned(Operation& op, Value x, Value y) {
  const auto [difference, borrow] = sub_with_borrow(op.b, x, y, op.mask);
  op.carry = borrow;
  return op.clamp ? op.b.select(borrow, 0, difference) : difference;
}

Value saturate_signed(const Operation& op, Value wrapped, Value decreases) {
  ir::Builder& b = op.b;
  if (!op.clamp) return wrapped;
  return b.select(b.logical_xor(b.sless(wrapped, op.x), decreases), signed_limit(b, op.x), wrapped);
}

// `exact` is what 32 bits make of 16-bit operands.
Value saturate_short(const Operation& op, Value exact) {
  if (!op.clamp) return exact;
  return has_signed_result(op) ? clamp_signed(op.b, exact, -0x8000, 0x7fff) : op.b.umin(exact, 0xffff);
}

Value low24(const Operation& op, Value value) {
  return has_signed_result(op) ? op.b.sfield(value, 0, 24) : op.b.bit_and(value, 0xffffff);
}

Value high_product(const Operation& op, Value x, Value y) {
  return op.b.emit(has_signed_result(op) ? Op::SMulHigh : Op::UMulHigh, {}, x, y);
}

Value multiply_add(const Operation& op, Value x, Value y, Value addend) {
  ir::Builder& b = op.b;
  const Value low = b.mul(x, y);
  if (!op.clamp) return b.add(low, addend);
  const bool is_signed = has_signed_result(op);
  const Wide exact =
      Wide(b, low, high_product(op, x, y)) + Wide(b, addend, is_signed ? b.sar(addend, 31) : ir::kZero);
  if (!is_signed) return b.select(b.equal(exact[1], 0), exact[0], ir::kAllOnes);
  return b.select(b.equal(exact[1], b.sar(exact[0], 31)), exact[0], signed_limit(b, exact[1]));
}

// The carry is bit 64 of the exact result, which for signed operands is its sign.
Value multiply_add_wide(Operation& op) {
  ir::Builder& b = op.b;
  const Value low = b.mul(op.x, op.y);
  const Wide product(b, low, high_product(op, op.x, op.y));
  const Wide addend(b, op.z);
  const Wide sum = product + addend;
  if (!has_signed_result(op)) {
    op.carry = sum.less(addend);
    return (op.clamp ? select(op.carry, sum.like(~uint64_t{0}), sum) : sum).value();
  }
  const Value overflows = b.sless(b.bit_and(b.bit_xor(sum[1], product[1]), b.bit_xor(sum[1], addend[1])), 0);
  op.carry = b.logical_xor(sum.negative(), overflows);
  if (!op.clamp) return sum.value();
  return select(overflows, addend.signed_shift(63) ^ sum.like(~uint64_t{0} >> 1), sum).value();
}

Value least(const Operation& op, Value x, Value y) {
  return op.b.emit(has_signed_result(op) ? Op::SMin : Op::UMin, {}, x, y);
}

Value greatest(const Operation& op, Value x, Value y) {
  return op.b.emit(has_signed_result(op) ? Op::SMax : Op::UMax, {}, x, y);
}

// Two constants come last, where they fold and leave a clamp.
Value median(const Operation& op) {
  auto [x, y, z] = std::array{op.x, op.y, op.z};
  if (op.b.constant_of(x)) std::swap(x, op.b.constant_of(y) ? z : y);
  const Value raised = greatest(op, x, least(op, y, z));
  return least(op, raised, greatest(op, y, z));
}

}  // namespace

Value integer_result(Operation& op) {
  using enum Opcode;
  ir::Builder& b = op.b;
  const Value x = op.x;
  const Value y = op.y;
  const Value z = op.z;
  const auto shl = [&](Value value, Value count) { return b.shl(value, b.bit_and(count, 31)); };
  // clang-format off
  switch (op.opcode) {
  case v_mov_b32: return x;
  case v_cndmask_b32: return b.select(op.mask, y, x);

  case v_add_nc_u32: return op.clamp ? add_unsigned(op, x, y) : b.add(x, y);
  case v_sub_nc_u32: return op.clamp ? subtract_unsigned(op, x, y) : b.sub(x, y);
  case v_subrev_nc_u32: return op.clamp ? subtract_unsigned(op, y, x) : b.sub(y, x);
  case v_add_co_u32: case v_add_co_ci_u32: return add_unsigned(op, x, y);
  case v_sub_co_u32: case v_sub_co_ci_u32: return subtract_unsigned(op, x, y);
  case v_subrev_co_u32: case v_subrev_co_ci_u32: return subtract_unsigned(op, y, x);
  case v_add_nc_i32: return saturate_signed(op, b.add(x, y), b.sless(y, 0));
  case v_sub_nc_i32: return saturate_signed(op, b.sub(x, y), b.sless(0, y));
  case v_add_nc_u16: case v_add_nc_i16: return saturate_short(op, b.add(x, y));
  case v_sub_nc_u16: return subtract_unsigned(op, x, y);
  case v_sub_nc_i16: return saturate_short(op, b.sub(x, y));
  case v_add3_u32: return b.add(b.add(x, y), z);
  case v_xad_u32: return b.add(b.bit_xor(x, y), z);
  case v_lshl_add_u32: return b.add(shl(x, y), z);
  case v_add_lshl_u32: return shl(b.add(x, y), z);

  case v_mul_lo_u32: case v_mul_lo_i32: return b.mul(x, y);
  case v_mul_hi_u32: case v_mul_hi_i32: return high_product(op, x, y);
  case v_mul_u32_u24: case v_mul_i32_i24: return multiply_add(op, low24(op, x), low24(op, y), ir::kZero);
  case v_mad_u32_u24: case v_mad_i32_i24: return multiply_add(op, low24(op, x), low24(op, y), z);
  case v_mul_hi_u32_u24: case v_mul_hi_i32_i24: return high_product(op, low24(op, x), low24(op, y));
  case v_mul_lo_u16: return b.mul(x, y);  // clamp does nothing
  case v_mad_u16: case v_mad_i16: return saturate_short(op, b.add(b.mul(x, y), z));
  case v_mad_u32_u16: case v_mad_i32_i16: return multiply_add(op, x, y, z);
  case v_mad_u64_u32: case v_mad_i64_i32: return multiply_add_wide(op);

  case v_min_u32: case v_min_i32: case v_min_u16: case v_min_i16: return least(op, x, y);
  case v_max_u32: case v_max_i32: case v_max_u16: case v_max_i16: return greatest(op, x, y);
  case v_min3_u32: case v_min3_i32: case v_min3_u16: case v_min3_i16: return least(op, least(op, x, y), z);
  case v_max3_u32: case v_max3_i32: case v_max3_u16: case v_max3_i16: return greatest(op, greatest(op, x, y), z);
  case v_med3_u32: case v_med3_i32: case v_med3_u16: case v_med3_i16: return median(op);

  case v_not_b32: return b.bit_not(x);
  case v_and_b32: return b.bit_and(x, y);
  case v_or_b32: return b.bit_or(x, y);
  case v_xor_b32: return b.bit_xor(x, y);
  case v_xnor_b32: return b.bit_not(b.bit_xor(x, y));
  case v_or3_b32: return b.bit_or(b.bit_or(x, y), z);
  case v_xor3_b32: return b.bit_xor(b.bit_xor(x, y), z);
  case v_and_or_b32: return b.bit_or(b.bit_and(x, y), z);
  case v_lshl_or_b32: return b.bit_or(shl(x, y), z);
  case v_bfi_b32: return b.bit_xor(b.bit_and(b.bit_xor(y, z), x), z);

  case v_lshlrev_b32: return shl(y, x);
  case v_lshrrev_b32: return b.shr(y, b.bit_and(x, 31));
  case v_ashrrev_i32: return b.sar(y, b.bit_and(x, 31));
  case v_lshlrev_b16: return b.shl(y, b.bit_and(x, 15));
  case v_lshrrev_b16: return b.shr(y, b.bit_and(x, 15));
  case v_ashrrev_i16: return b.sar(y, b.bit_and(x, 15));
  case v_lshlrev_b64: return (Wide(b, y) << b.bit_and(x, 63)).value();
  case v_lshrrev_b64: return (Wide(b, y) >> b.bit_and(x, 63)).value();
  case v_ashrrev_i64: return Wide(b, y).signed_shift(b.bit_and(x, 63)).value();
  case v_alignbit_b32: return (Wide(b, y, x) >> b.bit_and(z, 31))[0];
  case v_alignbyte_b32: return (Wide(b, y, x) >> b.shl(b.bit_and(z, 3), 3))[0];

  case v_bfe_u32: case v_bfe_i32: return extract_field(b, has_signed_result(op), x, b.bit_and(y, 31), b.bit_and(z, 31));
  case v_bfm_b32: return field_mask(b, 1, x, y)[0];
  case v_bfrev_b32: return b.bit_reverse(x);
  case v_bcnt_u32_b32: return b.add(b.bit_count(x), y);
  case v_ffbl_b32: return b.lowest_bit(x);
  case v_ffbh_u32: return leading_zeros(b, Wide::word(b, x));
  case v_ffbh_i32: return leading_sign_bits(b, Wide::word(b, x));

  case v_cvt_pk_u16_u32: return pack_halves(b, b.umin(x, 0xffff), b.umin(y, 0xffff));
  case v_cvt_pk_i16_i32: return pack_halves(b, clamp_signed(b, x, -0x8000, 0x7fff), clamp_signed(b, y, -0x8000, 0x7fff));
  case v_sat_pk_u8_i16:
    return b.insert_field(clamp_signed(b, b.sfield(x, 0, 16), 0, 255), clamp_signed(b, b.sar(x, 16), 0, 255), 8, 8);
  default: return bytewise_result(op);
  }
  // clang-format on
}

}  // namespace shaderd::alu
