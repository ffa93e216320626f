#include "recompiler/lower/float/halves.h"

#include "recompiler/lower/float/emulation.h"

namespace shaderd::fp {
namespace {

using ir::Builder;
using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint32_t kHalfSign = kHalf.sign();
constexpr unsigned kDroppedBits = kSingle.fraction_bits - kHalf.fraction_bits;

Value half_constant(Builder& b, uint32_t bits) { return b.half_of({0}, b.as_halves(bits)); }

// Of a single that is zero or a normal half.
std::optional<uint32_t> half_bits_of(uint32_t single) {
  const uint32_t size = single & ~kSingle.sign();
  const uint32_t sign = single >> 16 & kHalfSign;
  if (size == 0) return sign;
  const bool fits = size >= kSingle.power_of_two(1 - kHalf.bias()) &&
                    size < kSingle.power_of_two(kHalf.bias() + 1) && size % (1 << kDroppedBits) == 0;
  if (!fits) return std::nullopt;
  return sign | (((size - kSingle.power_of_two(1 - kHalf.bias())) >> kDroppedBits) + kHalf.least_normal());
}

// The half that a single is known to equal.
Value as_half(Builder& b, Value single) {
  const auto constant = b.constant_of(single);
  if (!constant) return half_behind_single(b, single);
  const auto bits = half_bits_of(*constant);
  return bits ? half_constant(b, *bits) : Value{};
}

// A minimum that changes only a NaN's payload hides the conversion from whatever widens the half again.
Value hidden(Builder& b, Value bits) { return b.umin(bits, 0xfffe); }

// The nearest half is at most one step too far from zero, and that holds for infinity too.
Value build_truncation(Builder& b, const std::array<Value, 4>& parameters) {
  const Value nearest = hidden(b, bits_of_half(b, b.to_half(parameters[0])));
  const Value too_far = b.fless(b.fabs(parameters[0]), b.fabs(b.to_single(half_from_bits(b, nearest))));
  return b.sub(nearest, b.select(too_far, 1, 0));
}

constexpr ir::Routine kTruncation{"half_toward_zero", Type::Word, {Type::Word},
                                  build_truncation,   false,      {true}};

// Does two like operations at once, down to where their operands come from pairs.
Value pair_of(Builder& b, Value low, Value high, int depth) {
  ir::Inst pair = b[low];
  const ir::Inst other = b[high];
  if (depth == 0 || pair.op != other.op || info(pair.op).result() != 'f') return b.join_halves(low, high);
  for (size_t i = 0; i < pair.args.size() && pair.args[i]; ++i)
    pair.args[i] = pair_of(b, pair.args[i], other.args[i], depth - 1);
  return b.emit(pair);
}

class HalfLowering : Operation {
 public:
  explicit HalfLowering(const Operation& operation) : Operation(operation) {}

  Value lower() {
    switch (op) {
    case Op::GuestWiden:
      // IEEE mode needs to know whether a NaN signals.
      return mode_is(kIeee | kHalf.keeps_inputs(), kHalf.keeps_inputs())
                 ? b.to_single(half_from_bits(b, args[0]))
                 : Value{};
    case Op::GuestNarrow: return narrow();
    case Op::GuestPair: return pair();
    default: break;
    }
    if (width != Width::Half || context.half_rounding != kNearestEven ||
        !mode_is(kRules, kHalf.keeps_outputs()))
      return {};
    for (size_t i = 0; i < count; ++i) {
      if (args[i] = as_half(b, args[i]); !args[i]) return {};
    }
    const Value result = on_host();
    return result && b[result].type == Type::Half ? b.to_single(result) : result;
  }

 private:
  // The bits of MODE that say what becomes of a result.
  static constexpr uint32_t kRules = kHalf.rounding() | kHalf.keeps_outputs() | kHalfOverflow | kIeee;

  Value narrow() const {
    if (!mode_is(kRules & ~kHalf.rounding(), kHalf.keeps_outputs())) return {};
    if (const Value exact = as_half(b, args[0])) return bits_of_half(b, exact);
    const auto rounding = static_cast<Rounding>(mode.value_or(0) >> kHalf.rounding_shift & 3);
    if (context.host.fast_math) return bits_of_half(b, b.to_half(args[0]));
    if (rounding == context.half_rounding) {
      const Value bits = bits_of_half(b, b.to_half(args[0]));
      return context.has(Quirk::DroppedNarrowing) ? hidden(b, bits) : bits;
    }
    return rounding == kTowardZero ? b.call(kTruncation, args[0]) : Value{};
  }

  Value pair() const {
    // A clamp, its operation, and the modifiers of that one's operands.
    constexpr int kDepth = 3;
    const Value low = half_behind_bits(b, args[0]);
    const Value high = half_behind_bits(b, args[1]);
    return low && high ? b.as_word(pair_of(b, low, high, kDepth)) : Value{};
  }

  Value on_host() const {
    switch (op) {
    case Op::GuestFma:
      // A constant folder may not fuse.
      return (run_time.contains(args[0]) || run_time.contains(args[1])) && context.fuses() ? host() : Value{};
    case Op::GuestMin: return has_native_edges() ? host(Op::NativeMin) : Value{};
    case Op::GuestMax: return has_native_edges() ? host(Op::NativeMax) : Value{};
    case Op::GuestClamp:
      if (!mode_has(kDx10Clamp) || !has_native_edges()) return {};
      return b.native_clamp(args[0], half_constant(b, 0), half_constant(b, kHalf.one()));
    case Op::GuestRcp:
    case Op::GuestRsq:
    case Op::GuestSqrt:
    case Op::GuestExp:
    case Op::GuestLog:
      if (!is_on_radeon()) return {};
      list_as_estimate();
      return op == Op::GuestRcp ? b.fdiv(half_constant(b, kHalf.one()), args[0]) : host();
    case Op::GuestFract: return is_on_radeon() ? host() : Value{};
    case Op::GuestRoundEven: return context.has(Quirk::TiesAwayFromZero) ? Value{} : host();
    case Op::GuestSin:
    case Op::GuestCos: return {};
    default: return host();
    }
  }
};

}  // namespace

// Doubles share their modes with halves on some hosts, as on the guest. Most shaders only ever pack colours,
// which rounds toward zero.
std::optional<Rounding> choose_half_rounding(const ir::Function& function, const VariantContext& context) {
  if (!context.has(Feature::Float16) || !context.has(Feature::ExactFloat16) ||
      (context.shader.float_mode & kHalf.denormals()) != kHalf.denormals())
    return std::nullopt;
  if (!context.has(Feature::RadeonInstructions) || !context.has(Feature::FusedMultiplyAdd))
    return kNearestEven;
  const auto needs_nearest = [&](const ir::Inst& inst) {
    if (inst.op == Op::GuestNarrow)
      return (~function.constant_of(inst.args[1]).value_or(0) & kHalf.rounding()) != 0;
    return inst.op == Op::GuestResize ||
           (inst.is(ir::kFloat) && static_cast<Width>(inst.imm) != Width::Single);
  };
  const bool only_packs =
      !function.find_all(Op::GuestNarrow).empty() && function.find_all(needs_nearest).empty();
  return only_packs ? kTowardZero : kNearestEven;
}

Value lower_in_halves(const Operation& operation) {
  return operation.context.half_rounding ? HalfLowering(operation).lower() : Value{};
}

Value bits_of_half(Builder& b, Value half) { return b.as_word(b.join_halves(half, half_constant(b, 0))); }

Value half_from_bits(Builder& b, Value bits) {
  const ir::Inst inst = b[bits];
  const auto is = [&](int operand, uint32_t constant) {
    return b.constant_of(inst.args[operand]) == constant;
  };
  const uint32_t mask = b.constant_of(inst.args[1]).value_or(0) & 0xffff;
  if (inst.op == Op::Xor && mask == kHalfSign) return b.fnegate(half_from_bits(b, inst.args[0]));
  if (inst.op == Op::And && mask == kHalfSign - 1) return b.fabs(half_from_bits(b, inst.args[0]));
  if (inst.op == Op::And && mask == 0xffff) return half_from_bits(b, inst.args[0]);
  const bool is_upper = is(1, 16) && (inst.op == Op::ShiftRight || (inst.op == Op::UField && is(2, 16)));
  return is_upper ? b.half_of({1}, b.as_halves(inst.args[0])) : b.half_of({0}, b.as_halves(bits));
}

Value half_behind_single(const Builder& b, Value single) {
  const ir::Inst& inst = b[single];
  return inst.op == Op::ToSingle && b[inst.args[0]].type == Type::Half ? inst.args[0] : Value{};
}

Value half_behind_bits(const Builder& b, Value bits) {
  const ir::Inst& pair = b[b[bits].args[0]];
  return b[bits].op == Op::HalvesToWord && pair.op == Op::JoinHalves ? pair.args[0] : Value{};
}

Value single_behind_truncation(Builder& b, Value bits) {
  constexpr uint32_t kTruncates = kHalf.rounding() | kHalf.keeps_outputs();
  const ir::Inst& call = b[bits];
  if (call.op != Op::Call) return {};
  const ir::Routine* routine = &b.function().routine(call.imm);
  const bool is_emulated = routine == &emulation_of(Op::GuestNarrow, Width::Single) &&
                           (b.constant_of(call.args[1]).value_or(0) & kTruncates) == kTruncates;
  return routine == &kTruncation || is_emulated ? call.args[0] : Value{};
}

}  // namespace shaderd::fp
