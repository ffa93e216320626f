#include "recompiler/lift/alu/bits.h"
#include "recompiler/lift/alu/registers.h"
#include "recompiler/lift/families.h"
#include "recompiler/support/refusal.h"

namespace shaderd::alu {
namespace {

using ir::Op;

// Opcodes that differ only in width share their code, since a Wide has as many words as its operand.
class ScalarInstruction {
 public:
  ScalarInstruction(Lifter& lifter, const Instruction& inst)
      : lifter_(lifter), b(lifter.b), inst_(inst), x_(read(inst.src[0])), y_(read(inst.src[1])) {}

  void lift();

 private:
  Wide read(const Operand& source) const {
    if (!source.present()) return Wide(b, {}, {});
    const Value low = lifter_.read(inst_, source);
    return dword_count(source.type) == 2 ? Wide(b, low, lifter_.read(inst_, source, 1)) : Wide::word(b, low);
  }
  Wide exec() const { return read(Operand{operand::kExecLo, inst_.dst.type}); }
  // The low bits of `count`, as many as number the bits of `x`.
  Value position_in(const Wide& x, Value count) const { return b.bit_and(count, x.bits() - 1); }

  Wide shifted_right(Value count) const {
    const bool all_ones = x_[0] == ir::kAllOnes && x_.top() == ir::kAllOnes;
    return all_ones ? Wide::low_bits(b, x_.size(), b.sub(x_.bits(), count)) : x_ >> count;
  }

  // In the shapes from which a later pass recovers the test of a lane mask.
  Value non_zero(const Wide& x) const {
    return x.size() == 2 ? b.pair_non_zero(x[0], x[1]) : b.not_equal(x[0], 0);
  }

  void write(Value value) { lifter_.write(inst_.dst, value); }
  void write(const Wide& value) {
    for (unsigned i = 0; i < value.size(); ++i) lifter_.write(inst_.dst, value[i], i);
  }
  void write(Value value, Value scc) {
    write(value);
    lifter_.set_scc(scc);
  }
  void write(ir::Carried result) { write(result.value, result.carry); }
  void write_and_test(Value value) { write(value, b.not_equal(value, 0)); }
  void write_and_test(const Wide& value) {
    write(value);
    lifter_.set_scc(non_zero(value));
  }
  void replace_exec(const Wide& mask, const Wide& destination);

  void add_signed(Value sum, Value decreases) { write(sum, b.logical_xor(b.sless(sum, x_[0]), decreases)); }
  void shift_and_add(unsigned count);
  void choose(Op op, Predicate first_wins);
  Value compare() const;
  Value count_bits(const Wide& x) const;
  Wide single_bit(const Wide& within, Value position) const {
    return within.like(1) << position_in(within, position);
  }
  Wide extract(bool is_signed) const;
  Value any_in_quad(Value mask) const;
  Wide whole_quads() const;
  Wide quad_mask() const;
  Value doubled_bits(Value half) const;
  void move_relative();

  Lifter& lifter_;
  ir::Builder& b;
  const Instruction& inst_;
  const Wide x_;
  const Wide y_;
};

void ScalarInstruction::replace_exec(const Wide& mask, const Wide& destination) {
  write(destination);
  for (unsigned i = 0; i < mask.size(); ++i) lifter_.set_scalar(operand::kExecLo + i, mask[i]);
  lifter_.set_scc(non_zero(mask));
}

void ScalarInstruction::shift_and_add(unsigned count) {
  const auto [sum, carry] = add_with_carry(b, b.shl(x_[0], count), y_[0]);
  write(sum, b.logical_or(carry, b.uless(~0U >> count, x_[0])));
}

void ScalarInstruction::choose(Op op, Predicate first_wins) {
  write(b.emit(op, {}, x_[0], y_[0]),
        compare_integers(b, first_wins, is_signed(inst_.dst.type), x_[0], y_[0]));
}

Value ScalarInstruction::compare() const {
  const Predicate predicate = inst_.info().predicate();
  if (x_.size() == 1) return compare_integers(b, predicate, is_signed(inst_.src[0].type), x_[0], y_[0]);
  const Value differ = non_zero(x_ ^ y_);
  return predicate == Predicate::Ne ? differ : b.logical_not(differ);
}

Value ScalarInstruction::count_bits(const Wide& x) const {
  const Value low = b.bit_count(x[0]);
  return x.size() == 2 ? b.add(low, b.bit_count(x[1])) : low;
}

Wide ScalarInstruction::extract(bool is_signed) const {
  const Value offset = position_in(x_, y_[0]);
  const Value width = b.ufield(y_[0], 16, 7);
  // This makes a lane mask from a flag, which later passes know by the select.
  if (is_signed && b.constant_of(width) == 1U)
    return select(b.not_equal(b.bit_and((x_ >> offset)[0], 1), 0), x_.like(~uint64_t{0}), x_.like(0));
  if (x_.size() == 1) return Wide::word(b, extract_field(b, is_signed, x_[0], offset, width));
  const Value above = b.smax(b.sub(64, b.add(offset, width)), 0);
  const Wide raised = x_ << position_in(x_, above);
  const Value below = position_in(x_, b.add(above, offset));
  return select(b.equal(width, 0), x_.like(0), is_signed ? raised.signed_shift(below) : raised >> below);
}

// In the lowest bit of each four.
Value ScalarInstruction::any_in_quad(Value mask) const {
  const Value pairs = b.bit_or(mask, b.shr(mask, 1));
  return b.bit_and(b.bit_or(pairs, b.shr(pairs, 2)), 0x11111111);
}

Wide ScalarInstruction::whole_quads() const {
  Wide result = x_;
  for (unsigned i = 0; i < x_.size(); ++i) result[i] = b.mul(any_in_quad(x_[i]), 15);
  return result;
}

Wide ScalarInstruction::quad_mask() const {
  Wide result = x_.like(0);
  for (unsigned i = 0; i < x_.size(); ++i) {
    Value bits = any_in_quad(x_[i]);
    for (const auto& [count, kept] :
         {std::pair(3, 0x03030303), std::pair(6, 0x000f000f), std::pair(12, 0xff)})
      bits = b.bit_and(b.bit_or(bits, b.shr(bits, count)), kept);
    result[0] = b.bit_or(result[0], b.shl(bits, 8 * i));
  }
  return result;
}

Value ScalarInstruction::doubled_bits(Value half) const {
  for (const auto& [count, kept] : {std::pair(8, 0x00ff00ff), std::pair(4, 0x0f0f0f0f),
                                    std::pair(2, 0x33333333), std::pair(1, 0x55555555)})
    half = b.bit_and(b.bit_or(half, b.shl(half, count)), kept);
  return b.mul(half, 3);
}

void ScalarInstruction::move_relative() {
  const auto [from, to, writes] = displacement_of(lifter_, inst_);
  Wide value = x_;
  for (unsigned i = 0; i < value.size() && from != ir::kZero; ++i)
    value[i] = read_relative(lifter_, inst_.src[0].code + i, from);
  if ((to == ir::kZero && writes == ir::kTrue) || inst_.dst.code == operand::kNull) return write(value);
  for (unsigned i = 0; i < value.size(); ++i)
    write_relative(lifter_, inst_.dst.code + i, to, value[i], writes);
}

void ScalarInstruction::lift() {
  using enum Opcode;
  const Value x = x_[0];
  const Value y = y_[0];
  const auto magnitude = [&](Value value) { return b.smax(value, b.sub(0, value)); };
  // clang-format off
  switch (inst_.opcode) {
  case s_mov_b32: case s_mov_b64: case s_movk_i32: return write(x_);
  case s_cmov_b32: case s_cmov_b64: case s_cmovk_i32: return write(select(lifter_.scc(), x_, read(inst_.dst)));
  case s_cselect_b32: case s_cselect_b64: return write(select(lifter_.scc(), x_, y_));
  case s_movrels_b32: case s_movrels_b64: case s_movreld_b32: case s_movreld_b64: case s_movrelsd_2_b32:
    return move_relative();

  case s_add_u32: return write(add_with_carry(b, x, y));
  case s_sub_u32: return write(sub_with_borrow(b, x, y));
  case s_addc_u32: return write(add_with_carry(b, x, y, lifter_.scc()));
  case s_subb_u32: return write(sub_with_borrow(b, x, y, lifter_.scc()));
  case s_add_i32: case s_addk_i32: return add_signed(b.add(x, y), b.sless(y, 0));
  case s_sub_i32: return add_signed(b.sub(x, y), b.sless(0, y));
  case s_lshl1_add_u32: return shift_and_add(1);
  case s_lshl2_add_u32: return shift_and_add(2);
  case s_lshl3_add_u32: return shift_and_add(3);
  case s_lshl4_add_u32: return shift_and_add(4);
  case s_mul_i32: case s_mulk_i32: return write(b.mul(x, y));
  case s_mul_hi_u32: return write(b.umul_high(x, y));
  case s_mul_hi_i32: return write(b.smul_high(x, y));
  case s_abs_i32: return write_and_test(magnitude(x));
  case s_absdiff_i32: return write_and_test(magnitude(b.sub(x, y)));
  case s_min_i32: return choose(Op::SMin, Predicate::Lt);
  case s_min_u32: return choose(Op::UMin, Predicate::Lt);
  case s_max_i32: return choose(Op::SMax, Predicate::Gt);
  case s_max_u32: return choose(Op::UMax, Predicate::Gt);

  case s_not_b32: case s_not_b64: return write_and_test(~x_);
  case s_and_b32: case s_and_b64: return write_and_test(x_ & y_);
  case s_or_b32: case s_or_b64: return write_and_test(x_ | y_);
  case s_xor_b32: case s_xor_b64: return write_and_test(x_ ^ y_);
  case s_andn2_b32: case s_andn2_b64: return write_and_test(x_ & ~y_);
  case s_orn2_b32: case s_orn2_b64: return write_and_test(x_ | ~y_);
  case s_nand_b32: case s_nand_b64: return write_and_test(~(x_ & y_));
  case s_nor_b32: case s_nor_b64: return write_and_test(~(x_ | y_));
  case s_xnor_b32: case s_xnor_b64: return write_and_test(~(x_ ^ y_));

  case s_and_saveexec_b32: case s_and_saveexec_b64: return replace_exec(x_ & exec(), exec());
  case s_or_saveexec_b32: case s_or_saveexec_b64: return replace_exec(x_ | exec(), exec());
  case s_xor_saveexec_b32: case s_xor_saveexec_b64: return replace_exec(x_ ^ exec(), exec());
  case s_andn1_saveexec_b32: case s_andn1_saveexec_b64: return replace_exec(~x_ & exec(), exec());
  case s_andn2_saveexec_b32: case s_andn2_saveexec_b64: return replace_exec(x_ & ~exec(), exec());
  case s_orn1_saveexec_b32: case s_orn1_saveexec_b64: return replace_exec(~x_ | exec(), exec());
  case s_orn2_saveexec_b32: case s_orn2_saveexec_b64: return replace_exec(x_ | ~exec(), exec());
  case s_nand_saveexec_b32: case s_nand_saveexec_b64: return replace_exec(~(x_ & exec()), exec());
  case s_nor_saveexec_b32: case s_nor_saveexec_b64: return replace_exec(~(x_ | exec()), exec());
  case s_xnor_saveexec_b32: case s_xnor_saveexec_b64: return replace_exec(~(x_ ^ exec()), exec());
  case s_andn1_wrexec_b32: case s_andn1_wrexec_b64: return replace_exec(~x_ & exec(), ~x_ & exec());
  case s_andn2_wrexec_b32: case s_andn2_wrexec_b64: return replace_exec(x_ & ~exec(), x_ & ~exec());
  case s_wqm_b32: case s_wqm_b64: return write_and_test(whole_quads());
  case s_quadmask_b32: case s_quadmask_b64: return write_and_test(quad_mask());

  case s_lshl_b32: case s_lshl_b64: return write_and_test(x_ << position_in(x_, y));
  case s_lshr_b32: case s_lshr_b64: return write_and_test(shifted_right(position_in(x_, y)));
  case s_ashr_i32: case s_ashr_i64: return write_and_test(x_.signed_shift(position_in(x_, y)));
  case s_bfe_u32: case s_bfe_u64: return write_and_test(extract(false));
  case s_bfe_i32: case s_bfe_i64: return write_and_test(extract(true));
  case s_bfm_b32: case s_bfm_b64: return write(field_mask(b, dword_count(inst_.dst.type), x, y));
  case s_sext_i32_i8: return write(b.sfield(x, 0, 8));
  case s_sext_i32_i16: return write(b.sfield(x, 0, 16));
  case s_pack_ll_b32_b16: return write(pack_halves(b, x, y));
  case s_pack_lh_b32_b16: return write(b.insert_field(y, x, 0, 16));
  case s_pack_hh_b32_b16: return write(b.insert_field(y, b.shr(x, 16), 0, 16));
  case s_brev_b32: return write(b.bit_reverse(x));
  case s_brev_b64: return write(Wide(b, b.bit_reverse(x_[1]), b.bit_reverse(x)));
  case s_bitreplicate_b64_b32: return write(Wide(b, doubled_bits(b.ufield(x, 0, 16)), doubled_bits(b.shr(x, 16))));

  case s_bcnt0_i32_b32: case s_bcnt0_i32_b64: return write_and_test(count_bits(~x_));
  case s_bcnt1_i32_b32: case s_bcnt1_i32_b64: return write(count_bits(x_), non_zero(x_));
  case s_ff0_i32_b32: case s_ff0_i32_b64: return write((~x_).lowest_bit());
  case s_ff1_i32_b32: case s_ff1_i32_b64: return write(x_.lowest_bit());
  case s_flbit_i32_b32: case s_flbit_i32_b64: return write(leading_zeros(b, x_));
  case s_flbit_i32: case s_flbit_i32_i64: return write(leading_sign_bits(b, x_));
  case s_bitset0_b32: case s_bitset0_b64: return write(read(inst_.dst) & ~single_bit(read(inst_.dst), x));
  case s_bitset1_b32: case s_bitset1_b64: return write(read(inst_.dst) | single_bit(read(inst_.dst), x));
  case s_bitcmp0_b32: case s_bitcmp0_b64: return lifter_.set_scc(b.logical_not((x_ & single_bit(x_, y)).non_zero()));
  case s_bitcmp1_b32: case s_bitcmp1_b64: return lifter_.set_scc((x_ & single_bit(x_, y)).non_zero());

  case s_getreg_b32: case s_setreg_b32: case s_setreg_imm32_b32: case s_round_mode: case s_denorm_mode:
    return lift_hardware_register(lifter_, inst_);
  default:
    if (!inst_.dst.present() && inst_.src[1].present()) return lifter_.set_scc(compare());
    refuse(ErrorCode::Internal, "{} is not scalar arithmetic", inst_.info().name);
  }
  // clang-format on
}

}  // namespace
}  // namespace shaderd::alu

void shaderd::lift_scalar_alu(Lifter& lifter, const Instruction& inst) {
  const bool on_quads = inst.opcode == Opcode::s_wqm_b32 || inst.opcode == Opcode::s_wqm_b64;
  if (!on_quads || !lift_whole_quads(lifter, inst)) alu::ScalarInstruction(lifter, inst).lift();
}
