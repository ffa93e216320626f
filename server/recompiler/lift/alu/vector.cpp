// Reads a vector instruction's sources, applies every modifier and writes its results. The operations
// themselves are in the files that operation.h names.

#include "recompiler/lift/alu/operation.h"
#include "recompiler/lift/alu/registers.h"
#include "recompiler/lift/families.h"
#include "recompiler/support/refusal.h"

namespace shaderd::alu {
namespace {

using Type = OperandType;

struct Field {
  unsigned offset;
  unsigned width;
};

Field field_of(Select select) {
  constexpr std::array<Field, 7> kFields{{{0, 32}, {0, 8}, {8, 8}, {16, 8}, {24, 8}, {0, 16}, {16, 16}}};
  return kFields[static_cast<size_t>(select)];
}

// The operation that a packed opcode applies to each half.
Opcode half_of(Opcode packed) {
  using enum Opcode;
  switch (packed) {
  case v_pk_mad_i16: return v_mad_i16;
  case v_pk_mad_u16: return v_mad_u16;
  case v_pk_mul_lo_u16: return v_mul_lo_u16;
  case v_pk_add_i16: return v_add_nc_i16;
  case v_pk_add_u16: return v_add_nc_u16;
  case v_pk_sub_i16: return v_sub_nc_i16;
  case v_pk_sub_u16: return v_sub_nc_u16;
  case v_pk_lshlrev_b16: return v_lshlrev_b16;
  case v_pk_lshrrev_b16: return v_lshrrev_b16;
  case v_pk_ashrrev_i16: return v_ashrrev_i16;
  case v_pk_max_i16: return v_max_i16;
  case v_pk_max_u16: return v_max_u16;
  case v_pk_max_f16: return v_max_f16;
  case v_pk_min_i16: return v_min_i16;
  case v_pk_min_u16: return v_min_u16;
  case v_pk_min_f16: return v_min_f16;
  case v_pk_add_f16: return v_add_f16;
  case v_pk_mul_f16: return v_mul_f16;
  case v_pk_fma_f16:
  case v_pk_fmac_f16: return v_fma_f16;
  default: refuse(ErrorCode::Internal, "{} is not packed", info(packed).name);
  }
}

// Whether a single's every bit counts: a denormal's even where MODE would flush it, or a NaN's sign.
bool reads_every_bit(Opcode opcode) {
  using enum Opcode;
  return opcode == v_cmp_class_f32 || opcode == v_cmpx_class_f32 || opcode == v_div_fmas_f32 ||
         opcode == v_div_fixup_f32 || opcode == v_cubesc_f32 || opcode == v_cubetc_f32 ||
         opcode == v_cvt_flr_i32_f32 || opcode == v_cvt_rpi_i32_f32;
}

class VectorInstruction {
 public:
  VectorInstruction(Lifter& lifter, const Instruction& inst)
      : lifter_(lifter), b(lifter.b), inst_(inst), mode_(lifter.mode()), lanes_(lifter.exec()) {}

  void lift();
  void lift_as(const std::function<Value(Value, Value)>& compute) {
    const Value x = inst_.src[0].present() ? read(0) : Value{};
    const Value y = inst_.src[1].present() ? read(1) : Value{};
    write(finish(operation(inst_.opcode), inst_.dst.type, compute(x, y)));
  }

 private:
  bool has_dpp() const { return inst_.form == Form::Dpp16 || inst_.form == Form::Dpp8; }
  Operation operation(Opcode opcode) const { return {b, opcode, mode_, inst_.alu.clamp}; }

  Value read_bits(unsigned index);
  Value read(unsigned index) { return modify(inst_.src[index], read_bits(index)); }
  Value read_half(unsigned index, bool high, Type type);
  Value modify(const Operand& source, Value bits);
  Value change_sign(const Operand& source, Value value);

  Value finish(const Operation& op, Type type, Value result);
  Value merge(Value result, Value old) const;
  void write(Value result);

  void lift_plain();
  void lift_packed();
  void lift_packed_dot();
  void lift_relative_move();
  void lift_swap();

  Lifter& lifter_;
  ir::Builder& b;
  const Instruction& inst_;
  const Value mode_;
  // Those that write their result.
  Value lanes_;
  Value dpp_source_;
};

Value VectorInstruction::read_bits(unsigned index) {
  if (dpp_source_ && index == dpp_operand(inst_.opcode)) return dpp_source_;
  const Operand& source = inst_.src[index];
  const unsigned size = dword_count(source.type);
  if (size == 1) return lifter_.read(inst_, source);
  Wide words = Wide::constant(b, size, 0);
  for (unsigned i = 0; i < size; ++i) words[i] = lifter_.read(inst_, source, i);
  return words.value();
}

Value VectorInstruction::read_half(unsigned index, bool high, Type type) {
  const Operand& pair = inst_.src[index];
  const bool upper = ((high ? inst_.alu.op_sel_hi : inst_.alu.op_sel) >> index & 1) != 0;
  Operand half{pair.code, type, upper ? Select::Word1 : Select::Word0};
  half.abs = pair.abs;
  half.neg = high ? pair.neg_hi : pair.neg;
  return modify(half, read_bits(index));
}

Value VectorInstruction::modify(const Operand& source, Value bits) {
  const bool narrow = bit_width(source.type) == 16;
  if (source.select != Select::Dword) {
    const auto [offset, width] = field_of(source.select);
    bits = source.sext ? b.sfield(bits, offset, width) : b.ufield(bits, offset, width);
  }
  if (source.abs || source.neg) bits = change_sign(source, bits);
  if (!narrow) return bits;
  if (source.type != Type::F16)
    return is_signed(source.type) ? b.sfield(bits, 0, 16) : b.bit_and(bits, 0xffff);

  if (inst_.info().predicate() == Predicate::Class || inst_.opcode == Opcode::v_pack_b32_f16) return bits;
  const bool is_quotient = inst_.opcode == Opcode::v_div_fixup_f16 && &source == inst_.src.data();
  return b.guest_widen(bits, is_quotient ? b.bit_or(mode_, fp::kHalf.keeps_inputs()) : mode_);
}

// These modifiers work on the top bit whatever the type.
Value VectorInstruction::change_sign(const Operand& source, Value value) {
  // The host's operations keep a float a float, but may flush it. That is harmless if the reader will too.
  const bool flushed = (b.constant_of(mode_).value_or(~0U) & fp::kSingle.keeps_inputs()) == 0 &&
                       !reads_every_bit(inst_.opcode);
  if (source.type == Type::F32 && flushed && !b.constant_of(value)) {
    if (source.abs) value = b.fabs(value);
    return source.neg ? b.fnegate(value) : value;
  }
  Wide bits(b, value);
  const uint64_t sign = uint64_t{1} << (std::min(bit_width(source.type), 64U) - 1);
  if (source.abs) bits = bits & ~bits.like(sign);
  if (source.neg) bits = bits ^ bits.like(sign);
  return bits.value();
}

// Integer operations saturate by themselves, since only they know the exact result.
Value VectorInstruction::finish(const Operation& op, Type type, Value result) {
  if (type != Type::F32 && type != Type::F16 && type != Type::F64) return result;
  const fp::Width width = width_of(type);
  if (inst_.alu.omod != OutputModifier::None)
    result = scale_result(op, width, static_cast<unsigned>(inst_.alu.omod), result);
  if (op.clamp) result = b.guest_clamp(with(width), result, mode_);
  if (type != Type::F16) return result;
  // A mixed result may be a denormal single, which is no source and so is not to be flushed.
  const uint32_t kept = op.passes_source               ? fp::kHalf.keeps_outputs()
                        : op.info().has(OpFlag::Mixed) ? fp::kSingle.keeps_inputs()
                                                       : 0;
  return b.guest_narrow(result, b.bit_or(mode_, kept));
}

Value VectorInstruction::merge(Value result, Value old) const {
  if (bit_width(inst_.dst.type) == 16 && inst_.dst.select == Select::Dword) return b.bit_and(result, 0xffff);
  const auto [offset, width] = field_of(inst_.dst.select);
  if (width == 32) return result;
  switch (inst_.alu.dst_unused) {
  case DstUnused::Zero: return b.shl(b.ufield(result, 0, width), offset);
  case DstUnused::SignExtend: return b.shl(b.sfield(result, 0, width), offset);
  default: return b.insert_field(old, result, offset, width);
  }
}

void VectorInstruction::write(Value result) {
  const unsigned vgpr = inst_.dst.vgpr();
  if (b[result].type != ir::Type::Word) {
    const Wide words(b, result);
    for (unsigned i = 0; i < words.size(); ++i) lifter_.set_vector_where(lanes_, vgpr + i, words[i]);
    return;
  }
  const bool partial = inst_.dst.select != Select::Dword || inst_.form == Form::Sdwa;
  lifter_.set_vector_where(lanes_, vgpr, partial ? merge(result, lifter_.vector(vgpr)) : result);
}

void VectorInstruction::lift_plain() {
  Operation op = operation(inst_.opcode);
  const std::array values{&op.x, &op.y, &op.z};
  for (unsigned i = 0; i < inst_.src.size() && inst_.src[i].present(); ++i) {
    if (inst_.src[i].type == Type::Mask) {
      op.mask = lifter_.read_mask(inst_, inst_.src[i]);
    } else {
      *values[i] = read(i);
    }
  }
  const Type type = inst_.dst.type;
  if (type == Type::Mask)
    return lifter_.write_mask(inst_.dst.code, b.logical_and(lanes_, comparison_result(op)));

  const bool floating = is_float(type) || is_float(inst_.src[0].type);
  write(finish(op, type, floating ? float_result(op) : integer_result(op)));
  if (inst_.carry.present()) lifter_.write_mask(inst_.carry.code, b.logical_and(lanes_, op.carry));
}

void VectorInstruction::lift_packed() {
  std::array<Value, 2> halves;
  for (const bool high : {false, true}) {
    Operation op = operation(half_of(inst_.opcode));
    const OpcodeInfo& half = op.info();
    op.x = read_half(0, high, half.src[0]);
    op.y = read_half(1, high, half.src[1]);
    if (inst_.src[2].present()) op.z = read_half(2, high, half.src[2]);
    halves[high] = finish(op, half.dst, is_float(half.dst) ? float_result(op) : integer_result(op));
  }
  write(inst_.dst.type == Type::PkF16 ? b.guest_pair(halves[0], halves[1], mode_)
                                      : pack_halves(b, halves[0], halves[1]));
}

// The operation sees each pair as a vector of its two halves.
void VectorInstruction::lift_packed_dot() {
  const Type pair = inst_.src[0].type;
  const Type half = pair == Type::PkF16 ? Type::F16 : pair == Type::PkI16 ? Type::I16 : Type::U16;
  const auto halves = [&](unsigned index) {
    const Value low = read_half(index, false, half);
    return Wide(b, low, read_half(index, true, half)).value();
  };
  Operation op = operation(inst_.opcode);
  op.x = halves(0);
  op.y = halves(1);
  op.z = read(2);
  write(finish(op, inst_.dst.type, half == Type::F16 ? float_result(op) : bytewise_result(op)));
}

void VectorInstruction::lift_relative_move() {
  const auto [from, to, writes] = displacement_of(lifter_, inst_);
  lanes_ = b.logical_and(lanes_, writes);
  const Operand& source = inst_.src[0];
  Value bits;
  if (from == ir::kZero) {
    bits = read_bits(0);
  } else if (bits = read_relative(lifter_, source.code, from); has_dpp()) {
    // DPP reads the register that the instruction names, which therefore stands in for a moment.
    const Value named = lifter_.vector_in_all_lanes(source.vgpr());
    lifter_.set_vector_where(ir::kTrue, source.vgpr(), bits);
    bits = read_dpp_source(lifter_, inst_).value;
    lifter_.set_vector_where(ir::kTrue, source.vgpr(), named);
  }
  Value result = modify(source, bits);
  if (inst_.form == Form::Sdwa) result = merge(result, read_relative(lifter_, inst_.dst.code, to));
  write_relative(lifter_, inst_.dst.code, to, result, lanes_);
}

void VectorInstruction::lift_swap() {
  const auto [from, to, writes] = displacement_of(lifter_, inst_);
  lanes_ = b.logical_and(lanes_, writes);
  const Value source = read_relative(lifter_, inst_.src[0].code, from);
  const Value destination = read_relative(lifter_, inst_.dst.code, to);
  write_relative(lifter_, inst_.dst.code, to, source, lanes_);
  write_relative(lifter_, inst_.src[0].code, from, destination, lanes_);
}

void VectorInstruction::lift() {
  using enum Opcode;
  if (has_dpp()) {
    const DppSource source = read_dpp_source(lifter_, inst_);
    dpp_source_ = source.value;
    lanes_ = source.lanes;
  }
  switch (inst_.opcode) {
  case v_movrels_b32:
  case v_movreld_b32:
  case v_movrelsd_b32:
  case v_movrelsd_2_b32: return lift_relative_move();
  case v_swap_b32:
  case v_swaprel_b32: return lift_swap();
  default: break;
  }
  if (!is_packed(inst_.src[0].type)) return lift_plain();
  is_packed(inst_.dst.type) ? lift_packed() : lift_packed_dot();
}

}  // namespace
}  // namespace shaderd::alu

void shaderd::lift_vector_alu(Lifter& lifter, const Instruction& inst) {
  alu::VectorInstruction(lifter, inst).lift();
}

void shaderd::lift_vector_operation(Lifter& lifter, const Instruction& inst,
                                    const std::function<ir::Value(ir::Value, ir::Value)>& operation) {
  alu::VectorInstruction(lifter, inst).lift_as(operation);
}
