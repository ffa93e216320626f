// Each guest operation takes the first of three forms that is exact: the host's own operation, that
// operation with a repair (native.h), or an emulation in integers (emulation.h).

#include "recompiler/lower/float/lower.h"
#include "recompiler/ir/wide.h"
#include "recompiler/lower/float/emulation.h"
#include "recompiler/lower/float/native.h"

namespace shaderd {
namespace {

using fp::Native;
using fp::Width;
using ir::Op;
using ir::Value;

// The host operation that comes closest.
Op nearest_host_op(Op op) {
  switch (op) {
  case Op::GuestAdd: return Op::FAdd;
  case Op::GuestSub: return Op::FSub;
  case Op::GuestMul: return Op::FMul;
  case Op::GuestFma:
  case Op::GuestMixedFma: return Op::Fma;
  case Op::GuestMin: return Op::FMin;
  case Op::GuestMax: return Op::FMax;
  case Op::GuestEqual: return Op::FEqual;
  case Op::GuestLess: return Op::FLess;
  case Op::GuestLessEqual: return Op::FLessEqual;
  case Op::GuestFloor: return Op::Floor;
  case Op::GuestCeil: return Op::Ceil;
  case Op::GuestTrunc: return Op::Trunc;
  case Op::GuestRoundEven: return Op::RoundEven;
  case Op::GuestFract: return Op::Fract;
  case Op::GuestRsq: return Op::InverseSqrt;
  case Op::GuestSqrt: return Op::Sqrt;
  case Op::GuestExp: return Op::Exp2;
  case Op::GuestLog: return Op::Log2;
  case Op::GuestToU: return Op::FloatToU;
  case Op::GuestToS: return Op::FloatToS;
  case Op::GuestFromU: return Op::UToFloat;
  case Op::GuestFromS: return Op::SToFloat;
  default: return Op::None;
  }
}

class FloatLowering {
 public:
  FloatLowering(Lowering& lowering, fp::RunTimeValues& run_time, const ir::Inst& inst)
      : context_(lowering),
        run_time_(run_time),
        b(lowering.b),
        op_(inst.op),
        width_(static_cast<Width>(inst.imm)),
        count_(info(inst.op).operands().size() - 1),
        args_(inst.args),
        mode_(b.constant_of(args_[count_])),
        host_(host_denormals(lowering, width_)) {}

  Value lower() {
    return width_ == Width::Double ? lower_double() : context_.host.fast_math ? lower_fast() : lower_exact();
  }

 private:
  bool mode_is(uint32_t bits, uint32_t value) const { return mode_ && (*mode_ & bits) == value; }
  bool rounds_to_nearest() const { return mode_is(format_of(width_).rounding(), 0); }
  bool host_flushes() const { return host_ == HostDenormals::Flush || host_ == HostDenormals::FlushUnasked; }
  bool flushes() const { return mode_is(format_of(width_).denormals(), 0); }
  // Whether the host treats this operation's denormals as the guest does. Widened halves have none.
  bool denormals_agree() const {
    const uint32_t bits = format_of(width_).denormals();
    return width_ == Width::Half || (host_flushes() && flushes()) ||
           (host_ == HostDenormals::Preserve && mode_is(bits, bits));
  }
  bool fuses() const { return context_.use(Feature::FusedMultiplyAdd); }

  bool has_native_edges() const;
  bool may_pass_denormal() const;
  bool is_large_constant(Value value) const;
  bool is_never_denormal(Value value, int depth = budget::kDenormalDepth) const;
  Value flushed(Value value) const;
  void flush_operands();
  void flush_constants();

  Value host() const;
  Value call(Native native) const;
  Value emulate() const {
    return b.call(fp::emulation_of(op_, width_), args_[0], args_[1], args_[2], args_[3]);
  }

  Value lower_exact();
  Value lower_fast();
  Value lower_double();
  Value half_arithmetic();
  Value arithmetic(Native flushing);
  Value extreme();
  Value clamp();
  Value to_integer() const;
  Value estimate(Native native);
  Value bare_estimate(Native native);

  const Lowering& context_;
  fp::RunTimeValues& run_time_;
  ir::Builder& b;
  const Op op_;
  const Width width_;
  // The operands before MODE.
  const size_t count_;
  std::array<Value, 4> args_;
  const std::optional<uint32_t> mode_;
  const HostDenormals host_;
};

// Whether the host's own instruction needs no repair.
bool FloatLowering::has_native_edges() const {
  const auto at_run_time = [&](Value value) { return run_time_.contains(value); };
  return context_.has(Feature::NativeFloatEdges) &&
         std::any_of(args_.begin(), args_.begin() + count_, at_run_time) &&
         context_.use(Feature::NativeFloatEdges);
}

// A driver that has promised no flush may drop x + 0 or x * 1, which guests use to get one.
bool FloatLowering::may_pass_denormal() const {
  const uint32_t neutral = op_ == Op::GuestAdd || op_ == Op::GuestSub ? 0 : fp::kSingle.one();
  const auto is_neutral = [&](Value value) {
    return (b.constant_of(value).value_or(~0U) & ~fp::kSingle.sign()) == neutral;
  };
  const auto passes = [&](int neutral_one, int other) {
    return is_neutral(args_[neutral_one]) && !is_never_denormal(args_[other]);
  };
  return passes(0, 1) || passes(1, 0);
}

// One that a denormal cannot move when it is added, and that cannot cancel to one.
bool FloatLowering::is_large_constant(Value value) const {
  const uint32_t size = b.constant_of(value).value_or(0) & ~fp::kSingle.sign();
  return size >= fp::kSingle.power_of_two(-100) && size <= fp::kSingle.infinity();
}

bool FloatLowering::is_never_denormal(Value value, int depth) const {
  const ir::Inst& inst = b[value];
  const auto operand = [&](int index) { return depth > 0 && is_never_denormal(inst.args[index], depth - 1); };
  switch (inst.op) {
  case Op::Constant: return (inst.imm & fp::kSingle.infinity()) != 0 || inst.imm << 1 == 0;
  case Op::Call: {
    const ir::Routine& routine = b.function().routine(inst.imm);
    const bool chooses = &routine == &routine_of(Native::Min) || &routine == &routine_of(Native::Max);
    return chooses ? operand(0) && operand(1) : fp::never_gives_denormal(routine);
  }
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
  case Op::FDiv: return context_.has(Feature::NativeFloatEdges) && run_time_.contains(value);
  case Op::FNegate:
  case Op::FAbs: return operand(0);
  case Op::FMin:
  case Op::FMax: return host_ == HostDenormals::Flush || (operand(0) && operand(1));
  case Op::Select: return operand(1) && operand(2);
  default: return false;
  }
}

Value FloatLowering::flushed(Value value) const {
  if (width_ == Width::Half || is_never_denormal(value)) return value;
  if (const auto bits = b.constant_of(value)) return b.constant(*bits & fp::kSingle.sign());
  return b.call(routine_of(Native::Flush), value);
}

void FloatLowering::flush_operands() {
  for (size_t i = 0; i < count_; ++i) args_[i] = flushed(args_[i]);
}

// A driver's habits at run time need not be those of its constant folder.
void FloatLowering::flush_constants() {
  for (size_t i = 0; i < count_; ++i) {
    if (b.constant_of(args_[i]) && flushes()) args_[i] = flushed(args_[i]);
  }
}

Value FloatLowering::host() const {
  std::array<Value, 4> operands = args_;
  operands[count_] = {};
  return b.emit(nearest_host_op(op_), {}, operands);
}

Value FloatLowering::call(Native native) const {
  std::array<Value, 4> operands = args_;
  operands[count_] = {};
  return b.call(routine_of(native), operands[0], operands[1], operands[2]);
}

// A single holds the product of two halves exactly, and enough of their sum to round it to nearest.
Value FloatLowering::half_arithmetic() {
  if (op_ == Op::GuestMul || (op_ != Op::GuestFma && rounds_to_nearest())) return host();
  const Value x = op_ == Op::GuestFma ? b.fmul(args_[0], args_[1]) : args_[0];
  const Value y = op_ == Op::GuestSub ? b.fnegate(args_[1]) : args_[count_ - 1];
  return b.call(routine_of(Native::HalfSum), x, y, args_[count_]);
}

Value FloatLowering::arithmetic(Native flushing) {
  if (width_ == Width::Half) return half_arithmetic();
  if (!rounds_to_nearest()) return emulate();
  // A constant folder may neither flush nor fuse.
  const bool foldable = b.constant_of(args_[0]) && b.constant_of(args_[1]);
  const bool may_round_twice = op_ == Op::GuestFma && (foldable || !fuses());
  const bool may_vanish = host_ == HostDenormals::FlushUnasked && (foldable || may_pass_denormal());
  if (denormals_agree() && !may_round_twice && !may_vanish) return host();
  const bool sums = op_ == Op::GuestAdd || op_ == Op::GuestSub;
  if (sums && (is_large_constant(args_[0]) || is_large_constant(args_[1]))) return host();
  if (!flushes() ||
      (may_round_twice && !(context_.has(Feature::PreserveSpecials64) && context_.use(Feature::Float64))))
    return emulate();
  flush_operands();
  return call(may_round_twice ? Native::FlushedFmaByDoubles : flushing);
}

Value FloatLowering::extreme() {
  flush_constants();
  if (!mode_is(fp::kIeee, 0) || !(denormals_agree() || flushes())) return emulate();
  if ((flushes() || width_ == Width::Half) && has_native_edges()) {
    // A driver that finds the operands to be one value passes it on as it is.
    const Value x = is_never_denormal(args_[1]) ? args_[0] : flushed(args_[0]);
    return op_ == Op::GuestMin ? b.native_min(x, args_[1]) : b.native_max(x, args_[1]);
  }
  const bool may_tie_at_zero = !is_large_constant(args_[0]) && !is_large_constant(args_[1]);
  // A driver that has promised no flush may choose an operand as it is.
  if (!may_tie_at_zero && denormals_agree() && host_ != HostDenormals::FlushUnasked) return host();
  if (flushes()) flush_operands();
  if (!may_tie_at_zero) return host();
  if (op_ == Op::GuestMin) return call(Native::Min);
  if (args_[0] == ir::kZero) std::swap(args_[0], args_[1]);
  return args_[1] == ir::kZero ? b.select(b.fless(0.0F, args_[0]), args_[0], 0.0F) : call(Native::Max);
}

Value FloatLowering::clamp() {
  const Value x = args_[0];
  const bool host_may_flush = !denormals_agree() && !flushes();
  if (!mode_is(fp::kDx10Clamp, fp::kDx10Clamp) || host_may_flush) return emulate();
  if (flushes() && has_native_edges()) return b.native_clamp(x, 0.0F, 1.0F);
  return b.select(b.fless(0.0F, x), b.fmin(x, 1.0F), 0.0F);
}

Value FloatLowering::to_integer() const {
  return has_native_edges() ? host() : call(op_ == Op::GuestToU ? Native::ToUnsigned : Native::ToSigned);
}

// These flush singles and round to nearest in every MODE.
Value FloatLowering::estimate(Native native) {
  // Integer division takes the reciprocal of a converted integer, and corrects for an error of one ulp.
  const bool divides = native == Native::Rcp && b[args_[0]].op == Op::UToFloat;
  if (divides && fuses()) return call(Native::RefinedRcp);
  if (!divides)
    context_.approximate("transcendentals",
                         "rcp, rsq, sqrt, exp, log, sin and cos may differ in their last bits");
  if (native != Native::Sin && native != Native::Cos && has_native_edges()) return bare_estimate(native);
  flush_operands();
  return call(native);
}

Value FloatLowering::bare_estimate(Native native) {
  Value source = args_[0];
  while (b[source].op == Op::FNegate || b[source].op == Op::FAbs) source = b[source].args[0];
  // A flush keeps two estimates apart.
  const Op op = b[source].op;
  if ((op == Op::FDiv || op == Op::Sqrt || op == Op::InverseSqrt) && context_.has(Quirk::MergedEstimates))
    args_[0] = b.call(routine_of(Native::Flush), args_[0]);
  if (native == Native::Log) return call(Native::BareLog);
  return native == Native::Rcp ? b.fdiv(1.0F, args_[0]) : host();
}

Value FloatLowering::lower_exact() {
  if (!context_.has(Feature::PreserveSpecials32))
    context_.approximate("float_specials", "the target may mistreat NaN, infinity and negative zero");
  switch (op_) {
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
  case Op::GuestFract:
    if (width_ == Width::Half) return call(Native::HalfFract);
    if (!rounds_to_nearest() || !flushes()) return emulate();
    flush_operands();
    return call(Native::Fract);
  case Op::GuestToU:
  case Op::GuestToS: return to_integer();
  case Op::GuestFromU:
    if (b[args_[0]].op == Op::SField && context_.has(Quirk::SignedFieldToFloat)) return emulate();
    [[fallthrough]];
  case Op::GuestFromS: return rounds_to_nearest() ? host() : emulate();
  case Op::GuestWiden: return b.call(routine_of(Native::Widen), args_[0], args_[1]);
  case Op::GuestMixedFma:
  case Op::GuestNarrow: return emulate();
  case Op::GuestTrunc:
  case Op::GuestRoundEven: return host();
  default:  // floor, ceil and the comparisons
    flush_constants();
    // A driver that has promised no flush makes sure of it only when it compares for order.
    if (host_ == HostDenormals::FlushUnasked && flushes() && op_ != Op::GuestLess &&
        op_ != Op::GuestLessEqual)
      flush_operands();
    if (denormals_agree() || is_large_constant(args_[0]) || (count_ == 2 && is_large_constant(args_[1])))
      return host();
    if (!flushes()) return emulate();
    flush_operands();
    return host();
  }
}

Value FloatLowering::lower_fast() {
  constexpr float kTurn = 6.28318531F;
  const Value x = args_[0];
  switch (op_) {
  case Op::GuestClamp: return b.fclamp(x, 0.0F, 1.0F);
  case Op::GuestRcp: return b.fdiv(1.0F, x);
  case Op::GuestSin: return b.sin(b.fmul(x, kTurn));
  case Op::GuestCos: return b.cos(b.fmul(x, kTurn));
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

Value FloatLowering::lower_double() {
  if (op_ == Op::GuestRcp || op_ == Op::GuestRsq || op_ == Op::GuestSqrt) {
    context_.require(Feature::Float64, "shaderFloat64", "the reciprocal or root of a double");
    context_.approximate("transcendentals",
                         "rcp, rsq, sqrt, exp, log, sin and cos may differ in their last bits");
    return emulate();
  }
  const bool needs_repair = op_ == Op::GuestMin || op_ == Op::GuestMax || op_ == Op::GuestFract ||
                            (op_ == Op::GuestRoundEven && context_.has(Quirk::TiesAwayFromZero));
  const bool exact = !needs_repair && rounds_to_nearest() && denormals_agree() &&
                     context_.has(Feature::PreserveSpecials64) && (op_ != Op::GuestFma || fuses());
  if (op_ == Op::GuestClamp || !(exact || context_.host.fast_math) || !context_.use(Feature::Float64))
    return emulate();

  for (size_t i = 0; i < count_; ++i) {
    const ir::Wide words(b, args_[i]);
    args_[i] = b.pack_double(words[0], words[1]);
  }
  const Value result = host();
  if (b[result].type == ir::Type::Bool) return result;
  const Value low = b.double_word({0}, result);
  return ir::Wide(b, low, b.double_word({1}, result)).value();
}

}  // namespace

HostDenormals host_denormals(const VariantContext& context, Width width) {
  const bool doubles = width == Width::Double;
  const uint32_t bits = (doubles ? fp::kDouble : fp::kSingle).denormals();
  const uint32_t kept = context.shader.float_mode & bits;
  if (kept == 0 && context.has(doubles ? Feature::DenormFlush64 : Feature::DenormFlush32))
    return HostDenormals::Flush;
  if (kept == bits && context.has(doubles ? Feature::DenormPreserve64 : Feature::DenormPreserve32))
    return HostDenormals::Preserve;
  return width == Width::Single && context.use(Feature::ImplicitFlush32) ? HostDenormals::FlushUnasked
                                                                         : HostDenormals::Unspecified;
}

Value lower_float(Lowering& lowering, fp::RunTimeValues& run_time, const ir::Inst& inst) {
  if (inst.op != Op::AbsentRegister) return FloatLowering(lowering, run_time, inst).lower();
  lowering.approximate("hardware_registers",
                       "bits that describe the chip or the wave's place on it read as zero");
  return ir::kZero;
}

}  // namespace shaderd
