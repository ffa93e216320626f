// What surrounds a vector operation: lane selection, operand selects, modifiers, rounding and EXEC.

#include <algorithm>
#include <cmath>

#include "interpreter/units.h"
#include "interpreter/vector_operations.h"

namespace shaderd::interpreter {
namespace {

// Bits of a register.
struct Slice {
  explicit Slice(Select select) {
    const auto number = static_cast<unsigned>(select);
    if (select == Select::Dword) return;
    count = select < Select::Word0 ? 8 : 16;
    low = count * (number - static_cast<unsigned>(count == 8 ? Select::Byte0 : Select::Word0));
  }

  unsigned low = 0;
  unsigned count = 0;  // zero for all
};

OperandType element_of(OperandType type) {
  using enum OperandType;
  return type == PkF16 ? F16 : type == PkI16 ? I16 : type == PkU16 ? U16 : type;
}

class VectorAlu {
 public:
  VectorAlu(Wave& wave, const Instruction& inst)
      : wave_(wave),
        inst_(inst),
        operation_(vector_operation(inst.opcode)),
        by_halves_(inst.info().name.starts_with("v_pk_")),
        result_type_(by_halves_ ? element_of(inst.dst.type) : inst.dst.type) {
    if (!inst.info().has(OpFlag::Interpolates)) return;
    if (!wave.attributes) fail(ErrorCode::Unsupported, "only a pixel shader can interpolate");
    if (inst.alu.attribute >= kPixelAttributes)
      fail(ErrorCode::InvalidOperand, "there is no attribute {}", unsigned{inst.alu.attribute});
    interpolant_ = &(*wave.attributes)[inst.alu.attribute][inst.alu.channel];
  }

  // Every lane reads its sources before any lane writes.
  void run() {
    PerLane<Int> results;
    uint64_t written = 0, comparisons = 0, carries = 0;
    for (unsigned index = 0; index < wave_.size(); ++index) {
      const std::optional<int> from = moved_from(index);
      if (!from) continue;
      Lane lane = gather(index, *from, false);
      results[index] = compute(lane, Slice(inst_.dst.select).low);
      if (by_halves_) {
        Lane high = gather(index, *from, true);
        results[index] = pair(results[index], compute(high, 16));
      }
      written |= uint64_t{1} << index;
      comparisons |= uint64_t(results[index] & 1) << index;
      carries |= uint64_t{lane.carry} << index;
    }
    if (result_type_ == OperandType::Mask) return wave_.write(inst_.dst, comparisons);
    for (; written != 0; written &= written - 1)
      write(std::countr_zero(written), results[std::countr_zero(written)]);
    wave_.write(inst_.carry, carries);
  }

 private:
  using enum VectorOperation::Trait;

  bool has(unsigned trait) const { return (operation_.traits & trait) != 0; }
  bool always_flushes(unsigned width) const { return width == 32 && has(FlushesAlways); }

  // The lane that supplies the source that DPP moves: -1 for a zero, and nothing if this lane sits out.
  std::optional<int> moved_from(unsigned index) const {
    const AluFields& alu = inst_.alu;
    if (!wave_.active(index)) return std::nullopt;
    if (inst_.form != Form::Dpp16 && inst_.form != Form::Dpp8) return index;
    const bool masked = inst_.form == Form::Dpp16;
    if (masked && (!bit(alu.row_mask, index / 16) || !bit(alu.bank_mask, index / 4 % 4))) return std::nullopt;
    const int from = dpp_source(inst_, int(index));
    if (from >= 0 && (alu.fetch_inactive || wave_.active(from))) return from;
    return masked && !alu.bound_control ? std::nullopt : std::optional(-1);
  }

  Int modified(unsigned slot, Int bits) const {
    const Operand& source = inst_.src[slot];
    const auto with_sign = [&](Int value, unsigned width, bool negate) {
      const Int sign = Int{1} << (width - 1);
      return (source.abs ? value & ~sign : value) ^ (negate ? sign : 0);
    };
    if (is_packed(source.type)) {
      return pair(with_sign(bits >> 16 * bit(inst_.alu.op_sel, slot), 16, source.neg),
                  with_sign(bits >> 16 * bit(inst_.alu.op_sel_hi, slot), 16, source.neg_hi));
    }
    if (const Slice slice(source.select); slice.count != 0)
      bits = (source.sext ? signed_field : field)(bits, slice.low, slice.count);
    return source.abs || source.neg ? with_sign(bits, bit_width(source.type), source.neg) : bits;
  }

  Lane gather(unsigned index, int moved, bool high_half) const {
    const unsigned width = bit_width(result_type_);
    Lane lane{inst_,
              index,
              wave_.mode,
              FloatFormat::of_width(bit_width(element_of(inst_.src[0].type))),
              width,
              is_signed(result_type_),
              wave_.mode.rounding(width),
              interpolant_};
    const std::array integers{&lane.a, &lane.b, &lane.c};
    const std::array reals{&lane.x, &lane.y, &lane.z};
    for (unsigned slot = 0; slot < inst_.src.size() && inst_.src[slot].present(); ++slot) {
      const Operand& source = inst_.src[slot];
      if (source.type == OperandType::Mask) {
        lane.mask = bit(wave_.read(inst_, source), index);
        break;
      }
      const int from = slot == unsigned{has(Reversed)} ? moved : int(index);
      const Int bits = modified(slot, from < 0 ? 0 : wave_.read(inst_, source, from));
      const OperandType type = by_halves_ ? element_of(source.type) : source.type;
      *integers[slot] = extend(bits >> 16 * high_half, type);
      if (!is_float(type) || is_packed(type)) continue;
      const FloatFormat format = FloatFormat::of_width(bit_width(type));
      const Real real = format.decode(uint64_t(*integers[slot]));
      const bool keeps = has(KeepsDenormalSources) ||
                         (wave_.mode.reads_denormals(format.width()) && !always_flushes(format.width()));
      *reals[slot] = keeps ? real : format.flush(real);
      lane.truly_infinite |= std::isinf(real);
    }
    return lane;
  }

  // The result will lie `shift` bits up in the destination.
  Int compute(Lane& lane, unsigned shift) const {
    if (operation_.real) return finish(lane, operation_.real(lane), shift);
    Int value = operation_.integer(lane);
    const bool computes_halves = result_type_ == OperandType::PkF16 && inst_.opcode != Opcode::v_pack_b32_f16;
    for (unsigned at = 0; computes_halves && at < 32; at += 16) {
      if (std::isnan(kF16.decode(uint64_t(field(value, at, 16)))))
        value = with_field(value, at, 16, any_nan(lane, kF16, field(value, at, 16), at));
    }
    return inst_.alu.clamp && has(Saturates) ? saturate(value, lane.width, lane.is_signed) : value;
  }

  Int any_nan(const Lane& lane, FloatFormat format, Int bits, unsigned shift) const {
    wave_.allow({inst_.dst.vgpr(), lane.index, shift, format.width(), kNan, kNan, true});
    const Choices& choices = wave_.machine.choices();
    const Int sign = Int{1} << (format.width() - 1);
    switch (choices.estimates) {
    case Choices::Estimates::Exact: return bits;
    case Choices::Estimates::Low: return bits ^ sign;
    case Choices::Estimates::High: return bits | (sign - 1);
    default: return bits | field(wave_.machine.random(), 0, format.width());
    }
  }

  // Rounding, then the output modifier, then the clamp.
  Real settle(const Lane& lane, Real exact) const {
    constexpr std::array<Real, 4> kScales{1, 2, 4, 0.5};
    const Mode mode = lane.mode;
    const FloatFormat format = FloatFormat::of_width(lane.width);
    const Real scale = kScales[static_cast<size_t>(inst_.alu.omod)];
    const bool keeps = mode.writes_denormals(lane.width);
    const bool scales = scale != 1 && !mode.ieee() && (!keeps || (lane.width == 32 && has(ScalesAlways)));
    const bool flushes = scales || ((!keeps || always_flushes(lane.width)) && !has(KeepsDenormalResult));
    Real value = flushes ? format.round_flushing(exact, lane.rounding) : format.round(exact, lane.rounding);
    if (scales) value = format.flush(format.round(value * scale, lane.rounding)) + 0;
    if (lane.width == 16 && mode.fp16_overflow() && std::isinf(value) && !lane.truly_infinite)
      value = std::copysign(format.largest(), value);
    if (!inst_.alu.clamp) return value;
    if (std::isnan(value)) return mode.dx10_clamp() ? 0 : value;
    return value > 0 ? std::min<Real>(value, 1) : 0;
  }

  Int finish(const Lane& lane, Real exact, unsigned shift) const {
    const FloatFormat format = FloatFormat::of_width(lane.width);
    const bool varies = wave_.machine.choices().estimates == Choices::Estimates::Low;
    const auto allow = [&](Real low, Real high) {
      wave_.allow({inst_.dst.vgpr(), lane.index, shift, lane.width, low, high, false});
    };
    Real value = settle(lane, wave_.machine.estimate(exact, lane.error));
    if (std::isnan(value)) {
      // An invalid operation's NaN is negative.
      const bool passed_on = std::isnan(lane.x) || std::isnan(lane.y) || std::isnan(lane.z);
      return any_nan(lane, format, format.encode(passed_on ? value : -kNan), shift);
    }
    if (lane.any_zero && value == 0) {
      allow(0, 0);
      if (varies) value = -value;
    } else if (lane.error != 0) {
      if (wave_.machine.options.observer)
        allow(settle(lane, exact - lane.error), settle(lane, exact + lane.error));
    } else if (inst_.alu.clamp && format.is_denormal(value) && !lane.mode.writes_denormals(lane.width)) {
      // The manuals do not say whether the clamp flushes a denormal that the operation let through.
      allow(0, 0);
      if (varies) value = 0;
    }
    return format.encode(value);
  }

  void write(unsigned lane, Int value) const {
    value = field(value, 0, bit_width(inst_.dst.type));
    if (const Slice slice(inst_.dst.select); slice.count != 0) {
      const DstUnused unused = inst_.alu.dst_unused;
      const Int rest = unused == DstUnused::Zero         ? 0
                       : unused == DstUnused::SignExtend ? signed_field(value, 0, slice.count) << slice.low
                                                         : wave_.read(inst_, inst_.dst, lane);
      value = with_field(rest, slice.low, slice.count, value);
    }
    wave_.write(inst_.dst, value, lane);
  }

  Wave& wave_;
  const Instruction& inst_;
  const VectorOperation& operation_;
  const bool by_halves_;
  const OperandType result_type_;
  const Interpolant* interpolant_ = nullptr;
};

}  // namespace

void execute_vector_alu(Wave& wave, const Instruction& inst) { VectorAlu(wave, inst).run(); }

}  // namespace shaderd::interpreter
