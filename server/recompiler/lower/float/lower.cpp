// Each guest operation takes the first of three forms that is exact: the host's own operation, that
// operation with a repair (native.h), or an emulation in integers (emulation.h).

#include "recompiler/lower/float/lower.h"

#include <cmath>
#include <numbers>

#include "recompiler/ir/port.h"
#include "recompiler/lower/float/doubles.h"
#include "recompiler/lower/float/halves.h"
#include "recompiler/lower/float/native.h"

namespace shaderd {
namespace {

using fp::HostDenormals;
using fp::Native;
using fp::Operation;
using fp::Width;
using ir::Op;
using ir::Value;

bool is_zero(const ir::Builder& b, Value value) {
  return (b.constant_of(value).value_or(1) & ~fp::kSingle.sign()) == 0;
}

// Or a choice that a driver may find always to give it.
bool has_negative_zero(const ir::Builder& b, Value value, int depth = budget::kDenormalDepth) {
  const ir::Inst& inst = b[value];
  const bool chooses = inst.op == Op::Select || inst.op == Op::FMin || inst.op == Op::FMax;
  if (!chooses || depth == 0) return b.constant_of(value) == fp::kSingle.sign();
  return std::ranges::any_of(inst.args,
                             [&](Value arm) { return arm && has_negative_zero(b, arm, depth - 1); });
}

// Of singles, and of halves that are held as singles.
class SingleLowering : Operation {
 public:
  explicit SingleLowering(const Operation& operation)
      : Operation(operation), host_(host_denormals(context, width)) {}

  Value lower() { return context.host.fast_math ? lower_fast() : lower_exact(); }

 private:
  bool host_flushes() const { return host_ == HostDenormals::Flush || host_ == HostDenormals::FlushUnasked; }
  bool flushes() const { return mode_is(format_of(width).denormals(), 0); }
  // Whether the host treats this operation's denormals as the guest does. Widened halves have none.
  bool denormals_agree() const {
    return width == Width::Half || (host_flushes() && flushes()) ||
           (host_ == HostDenormals::Preserve && mode_has(format_of(width).denormals()));
  }
  bool runs_as_on_guest() const { return rounds_to_nearest() && denormals_agree() && is_on_radeon(); }
  bool may_pass_denormal() const;
  bool is_large_constant(Value value) const;
  bool is_never_denormal(Value value, int depth = budget::kDenormalDepth) const;
  Value flushed(Value value) const;
  void flush_operands();
  void flush_constants();

  Value call(Native native) const;

  Value lower_exact();
  Value lower_fast();
  Value mixed_fma();
  Value ldexp();
  Value half_arithmetic();
  Value arithmetic(Native flushing);
  Value extreme();
  Value extreme_with_zero(Value x, Value zero) const;
  Value clamp();
  Value to_integer() const;
  Value estimate(Native native);
  Value bare_estimate(Native native);
  Value with_host_logarithm(Value exponent) const;
  Value on_radeon() const;
  Value radians(bool is_exact) const;

  const HostDenormals host_;
};

// A driver that has promised no flush may drop x + 0 or x * 1, which guests use to get one.
bool SingleLowering::may_pass_denormal() const {
  const uint32_t neutral = op == Op::GuestAdd || op == Op::GuestSub ? 0 : fp::kSingle.one();
  const auto is_neutral = [&](Value value) {
    return (b.constant_of(value).value_or(~0U) & ~fp::kSingle.sign()) == neutral;
  };
  const auto passes = [&](int neutral_one, int other) {
    return is_neutral(args[neutral_one]) && !is_never_denormal(args[other]);
  };
  return passes(0, 1) || passes(1, 0);
}

// One that a denormal cannot move when it is added, and that cannot cancel to one.
bool SingleLowering::is_large_constant(Value value) const {
  const uint32_t size = b.constant_of(value).value_or(0) & ~fp::kSingle.sign();
  return size >= fp::kSingle.power_of_two(-100) && size <= fp::kSingle.infinity();
}

bool SingleLowering::is_never_denormal(Value value, int depth) const {
  const ir::Inst& inst = b[value];
  const auto operand = [&](int index) { return depth > 0 && is_never_denormal(inst.args[index], depth - 1); };
  switch (inst.op) {
  case Op::Constant: return (inst.imm & fp::kSingle.infinity()) != 0 || inst.imm << 1 == 0;
  case Op::Call: {
    const ir::Routine& routine = b.function().routine(inst.imm);
    const bool chooses = &routine == &routine_of(Native::Min) || &routine == &routine_of(Native::Max);
    return chooses ? operand(0) && operand(1) : fp::never_gives_denormal(routine);
  }
  case Op::ToSingle: return b[inst.args[0]].type == ir::Type::Half;
  case Op::LoadInput:
    return ir::Port::from(inst.imm).is(spv::BuiltInFragCoord) && ir::Port::from(inst.imm).component < 2;
  case Op::UToFloat:
  case Op::SToFloat:
  case Op::Floor:
  case Op::Ceil:
  case Op::Trunc:
  case Op::RoundEven: return true;
  case Op::FAdd:
  case Op::FSub: return host_flushes() || is_large_constant(inst.args[0]) || is_large_constant(inst.args[1]);
  case Op::FMul:
  case Op::Fma: return host_flushes();
  // These come bare only from a host whose edges are native.
  case Op::NativeMin:
  case Op::NativeMax:
  case Op::NativeClamp: return true;
  case Op::Sqrt:
  case Op::InverseSqrt:
  case Op::Exp2:
  case Op::FDiv: return context.has(Feature::NativeFloatEdges) && run_time.contains(value);
  case Op::FNegate:
  case Op::FAbs: return operand(0);
  case Op::FMin:
  case Op::FMax: return host_ == HostDenormals::Flush || (operand(0) && operand(1));
  case Op::Select: return operand(1) && operand(2);
  default: return false;
  }
}

Value SingleLowering::flushed(Value value) const {
  if (width == Width::Half || is_never_denormal(value)) return value;
  if (const auto bits = b.constant_of(value)) return b.constant(*bits & fp::kSingle.sign());
  return b.call(routine_of(Native::Flush), value);
}

void SingleLowering::flush_operands() {
  for (size_t i = 0; i < count; ++i) args[i] = flushed(args[i]);
}

// A driver's habits at run time need not be those of its constant folder.
void SingleLowering::flush_constants() {
  for (size_t i = 0; i < count; ++i) {
    if (b.constant_of(args[i]) && flushes()) args[i] = flushed(args[i]);
  }
}

Value SingleLowering::call(Native native) const {
  std::array<Value, 4> operands = args;
  operands[count] = {};
  return b.call(routine_of(native), operands[0], operands[1], operands[2]);
}

// A single holds the product of two halves exactly, and enough of their sum to round it to nearest.
Value SingleLowering::half_arithmetic() {
  if (op == Op::GuestMul || (op != Op::GuestFma && rounds_to_nearest())) return host();
  const Value x = op == Op::GuestFma ? b.fmul(args[0], args[1]) : args[0];
  const Value y = op == Op::GuestSub ? b.fnegate(args[1]) : args[count - 1];
  return b.call(routine_of(Native::HalfSum), x, y, args[count]);
}

Value SingleLowering::arithmetic(Native flushing) {
  if (width == Width::Half) return half_arithmetic();
  if (!rounds_to_nearest()) return emulate();
  // A constant folder may neither flush nor fuse.
  const bool foldable = b.constant_of(args[0]) && b.constant_of(args[1]);
  const bool may_round_twice = op == Op::GuestFma && (foldable || !context.fuses());
  const bool may_vanish = host_ == HostDenormals::FlushUnasked && (foldable || may_pass_denormal());
  if (denormals_agree() && !may_round_twice && !may_vanish) return host();
  const bool sums = op == Op::GuestAdd || op == Op::GuestSub;
  if (sums && (is_large_constant(args[0]) || is_large_constant(args[1]))) return host();
  if (!flushes()) return emulate();
  flush_operands();
  if (!may_round_twice) return call(flushing);
  const bool has_doubles = context.has(Feature::PreserveSpecials64) && context.use(Feature::Float64);
  return call(has_doubles ? Native::FlushedFmaByDoubles : Native::FlushedFmaBySingles);
}

Value SingleLowering::extreme() {
  flush_constants();
  if (!mode_is(fp::kIeee, 0) || !(denormals_agree() || flushes())) return emulate();
  // NVIDIA 580 takes -0 for the bound of a clamp, and drops a maximum of that and a magnitude, which may be a
  // NaN.
  const bool misleads = has_negative_zero(b, args[0]) || has_negative_zero(b, args[1]);
  if ((flushes() || width == Width::Half) && !misleads && has_native_edges()) {
    // A driver that has promised no flush, and finds the operands to be one value, passes it on as it is.
    const Value x = host_ == HostDenormals::Flush || is_never_denormal(args[1]) ? args[0] : flushed(args[0]);
    return op == Op::GuestMin ? b.native_min(x, args[1]) : b.native_max(x, args[1]);
  }
  const bool may_tie_at_zero = !is_large_constant(args[0]) && !is_large_constant(args[1]);
  // A driver that has promised no flush may choose an operand as it is.
  if (!may_tie_at_zero && denormals_agree() && host_ != HostDenormals::FlushUnasked) return host();
  if (flushes()) flush_operands();
  if (!may_tie_at_zero) return host();
  if (is_zero(b, args[0])) std::swap(args[0], args[1]);
  if (is_zero(b, args[1])) return extreme_with_zero(args[0], args[1]);
  return call(op == Op::GuestMin ? Native::Min : Native::Max);
}

Value SingleLowering::extreme_with_zero(Value x, Value zero) const {
  const bool is_min = op == Op::GuestMin;
  const Op order = (zero == ir::kZero) == is_min ? Op::FLessEqual : Op::FLess;
  return b.select(is_min ? b.emit(order, {}, x, 0.0F) : b.emit(order, {}, 0.0F, x), x, zero);
}

Value SingleLowering::clamp() {
  const Value x = args[0];
  const bool host_may_flush = !denormals_agree() && !flushes();
  if (!mode_is(fp::kDx10Clamp, fp::kDx10Clamp) || host_may_flush) return emulate();
  if (flushes() && has_native_edges()) return b.native_clamp(x, 0.0F, 1.0F);
  return b.select(b.fless(0.0F, x), b.fmin(x, 1.0F), 0.0F);
}

Value SingleLowering::to_integer() const {
  return !may_mistake_sign() && has_native_edges()
             ? host()
             : call(op == Op::GuestToU ? Native::ToUnsigned : Native::ToSigned);
}

// These flush singles and round to nearest in every MODE.
Value SingleLowering::estimate(Native native) {
  // Integer division takes the reciprocal of a converted integer, and corrects for an error of one ulp.
  const bool divides = native == Native::Rcp && b[args[0]].op == Op::UToFloat;
  // A Radeon that keeps denormals gets code that scales them.
  const bool is_bare = host_ != HostDenormals::Preserve && has_native_edges();
  if (!divides) list_as_estimate();
  if (is_bare && is_on_radeon()) return on_radeon();
  // RADV folds these by the C library, whose edges are the guest's but for a denormal source.
  if (host_ == HostDenormals::Flush && context.has(Feature::NativeFloatEdges) &&
      context.use(Feature::RadeonInstructions))
    return flush_operands(), on_radeon();
  if (divides && context.fuses()) return call(Native::RefinedRcp);
  if (is_bare && native != Native::Sin && native != Native::Cos) return bare_estimate(native);
  flush_operands();
  return call(native);
}

Value SingleLowering::on_radeon() const {
  switch (op) {
  case Op::GuestRcp: return b.fdiv(1.0F, args[0]);
  case Op::GuestSin: return b.sin(radians(true));
  case Op::GuestCos: return b.cos(radians(true));
  default: return host();
  }
}

// A Radeon's driver multiplies these back into turns, so the radians that the guest began with give the same
// turns again. Any others are rounded twice on the way, which a large angle cannot afford.
Value SingleLowering::radians(bool is_exact) const {
  constexpr float kTurn = 2 * std::numbers::pi_v<float>;
  const ir::Inst turns = b[args[0]];
  if (turns.op == Op::FMul && b.constant_of(turns.args[1]) == std::bit_cast<uint32_t>(1 / kTurn))
    return turns.args[0];
  return b.fmul(is_exact ? fp::part_of_turn(b, args[0]) : args[0], kTurn);
}

// A power shows only its logarithm's absolute error, times the exponent. So for a small exponent the host's
// own is no worse near one than anywhere else.
Value SingleLowering::with_host_logarithm(Value exponent) const {
  constexpr float kSmallExponent = 5;
  const ir::Inst product = b[exponent];
  const ir::Inst logarithm = b[product.args[0]];
  if (product.op != Op::FMul || logarithm.op != Op::Call ||
      &b.function().routine(logarithm.imm) != &routine_of(Native::BareLog))
    return exponent;
  const auto factor = std::bit_cast<float>(b.constant_of(product.args[1]).value_or(~0U));
  return std::abs(factor) <= kSmallExponent ? b.fmul(b.log2(logarithm.args[0]), factor) : exponent;
}

Value SingleLowering::bare_estimate(Native native) {
  Value source = args[0];
  while (b[source].op == Op::FNegate || b[source].op == Op::FAbs) source = b[source].args[0];
  // This keeps two estimates apart, and changes only the payload of one NaN.
  const Op op = b[source].op;
  if ((op == Op::FDiv || op == Op::Sqrt || op == Op::InverseSqrt) && context.has(Quirk::MergedEstimates))
    args[0] = b.umin(args[0], ~1U);
  if (native == Native::Log) return call(Native::BareLog);
  if (native == Native::Exp) args[0] = with_host_logarithm(args[0]);
  return native == Native::Rcp ? b.fdiv(1.0F, args[0]) : host();
}

// Where the product is exact or the host fuses, singles can tell which way the result was rounded.
Value SingleLowering::mixed_fma() {
  if (!mode_is(fp::kRoundingBits | fp::kSingle.denormals() | fp::kHalfOverflow, 0)) return emulate();
  const auto is_one = [&](Value value) {
    return (b.constant_of(value).value_or(0) & ~fp::kSingle.sign()) == fp::kSingle.one();
  };
  const bool is_exact = is_one(args[0]) || is_one(args[1]) ||
                        (fp::half_behind_single(b, args[0]) && fp::half_behind_single(b, args[1]));
  const bool stands_alone = is_zero(b, args[2]);
  // A constant folder may not fuse.
  const bool is_foldable = !run_time.contains(args[0]) && !run_time.contains(args[1]);
  if (!is_exact && ((is_foldable && !stands_alone) || !context.fuses())) return emulate();
  flush_operands();
  return is_exact ? b.call(routine_of(Native::HalfSum), b.fmul(args[0], args[1]), args[2], args[3])
                  : call(stands_alone ? Native::HalfProduct : Native::HalfFma);
}

Value SingleLowering::ldexp() {
  if (runs_as_on_guest()) return host();
  if (!flushes() || !rounds_to_nearest()) return emulate();
  args[0] = flushed(args[0]);
  return call(Native::Ldexp);
}

Value SingleLowering::lower_exact() {
  switch (op) {
  case Op::GuestAdd: return arithmetic(Native::FlushedAdd);
  case Op::GuestSub: return arithmetic(Native::FlushedSub);
  case Op::GuestMul: return arithmetic(Native::FlushedMul);
  case Op::GuestFma: return arithmetic(Native::FlushedFma);
  case Op::GuestMin:
  case Op::GuestMax: return extreme();
  case Op::GuestClamp: return clamp();
  case Op::GuestRcp: return estimate(Native::Rcp);
  case Op::GuestRsq: return estimate(Native::Rsq);
  case Op::GuestSqrt: return estimate(Native::Sqrt);
  case Op::GuestExp: return estimate(Native::Exp);
  case Op::GuestLog: return estimate(Native::Log);
  case Op::GuestSin: return estimate(Native::Sin);
  case Op::GuestCos: return estimate(Native::Cos);
  case Op::GuestLdexp: return ldexp();
  case Op::GuestFract:
    if (width == Width::Half) return call(Native::HalfFract);
    if (runs_as_on_guest()) return host();
    if (!rounds_to_nearest() || !flushes()) return emulate();
    flush_operands();
    return call(Native::Fract);
  case Op::GuestToU:
  case Op::GuestToS: return to_integer();
  case Op::GuestFromU:
    if (may_mistake_sign()) return emulate();
    [[fallthrough]];
  case Op::GuestFromS: return rounds_to_nearest() ? host() : emulate();
  case Op::GuestWiden: return b.call(routine_of(Native::Widen), args[0], args[1]);
  case Op::GuestMixedFma: return mixed_fma();
  case Op::GuestNarrow: return emulate();
  case Op::GuestTrunc:
  case Op::GuestRoundEven: return host();
  default:  // floor, ceil and the comparisons
    flush_constants();
    // A driver that has promised no flush makes sure of it only when it compares for order.
    if (host_ == HostDenormals::FlushUnasked && flushes() && op != Op::GuestLess && op != Op::GuestLessEqual)
      flush_operands();
    if (denormals_agree() || is_large_constant(args[0]) || (count == 2 && is_large_constant(args[1])))
      return host();
    if (!flushes()) return emulate();
    flush_operands();
    return host();
  }
}

Value SingleLowering::lower_fast() {
  const Value x = args[0];
  switch (op) {
  case Op::GuestClamp: return b.fclamp(x, 0.0F, 1.0F);
  case Op::GuestLdexp: return ldexp();
  case Op::GuestRcp: return b.fdiv(1.0F, x);
  case Op::GuestSin: return b.sin(radians(false));
  case Op::GuestCos: return b.cos(radians(false));
  case Op::GuestWiden: return b.extract({0}, b.unpack_halves({.type = ir::Type::Vector2}, x));
  case Op::GuestNarrow:
    // Rounding toward zero is what keeps a large colour finite.
    return b.pack_halves(b.vector({.type = ir::Type::Vector2},
                                  mode_is(fp::kHalf.rounding(), 0) ? x : b.fclamp(x, -65504.0F, 65504.0F),
                                  0));
  case Op::GuestToU:
  case Op::GuestToS: return to_integer();
  default: return host();
  }
}

// Whether a single, or a half that is held as one, is the least of something and a constant.
bool is_capped(const Operation& operation, Value value) {
  const ir::Builder& b = operation.b;
  const auto passes_on = [&](const ir::Inst& inst) {
    return inst.op == Op::FAbs || inst.op == Op::ToSingle || inst.op == Op::HalfOf ||
           ((inst.op == Op::NativeMin || inst.op == Op::NativeMax) && inst.args[0] == inst.args[1]);
  };
  for (int depth = budget::kDenormalDepth; depth > 0 && passes_on(b[value]); --depth)
    value = b[value].args[0];
  const bool is_least = b[value].op == Op::NativeMin || b[value].op == Op::FMin;
  return is_least &&
         !(operation.run_time.contains(b[value].args[0]) && operation.run_time.contains(b[value].args[1]));
}

// What has been capped is no NaN, so the integer minimum changes nothing.
void keep_cap_apart(Operation& operation) {
  ir::Builder& b = operation.b;
  if (operation.width == Width::Double || (operation.op != Op::GuestClamp && operation.op != Op::GuestMax))
    return;
  const auto operands = std::span(operation.args).first(operation.count);
  if (operation.op == Op::GuestMax && !is_zero(b, operands[0]) && !is_zero(b, operands[1])) return;
  for (Value& operand : operands) {
    if (is_capped(operation, operand)) operand = b.umin(operand, ~1U);
  }
}

}  // namespace

Value lower_float(Lowering& lowering, fp::RunTimeValues& run_time, const ir::Inst& inst) {
  if (inst.op == Op::OfDirection) return inst.args[0];
  if (inst.op == Op::AbsentRegister) {
    lowering.approximate("hardware_registers",
                         "bits that describe the chip or the wave's place on it read as zero");
    return ir::kZero;
  }
  if (!lowering.has(Feature::PreserveSpecials32) && !lowering.host.fast_math)
    lowering.approximate("float_specials", "the target may mistreat NaN, infinity and negative zero");
  Operation operation(lowering, run_time, inst);
  if (lowering.has(Quirk::MergedSaturation)) keep_cap_apart(operation);
  if (operation.width == Width::Double || inst.op == Op::GuestResize) return lower_double(operation);
  if (const Value result = lower_in_halves(operation)) return result;
  if (inst.op == Op::GuestPair) return lowering.b.insert_field(inst.args[0], inst.args[1], 16, 16);
  return SingleLowering(operation).lower();
}

}  // namespace shaderd
