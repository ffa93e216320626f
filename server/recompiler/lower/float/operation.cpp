#include "recompiler/lower/float/operation.h"

#include <algorithm>

#include "recompiler/lower/float/emulation.h"

namespace shaderd::fp {

using ir::Op;
using ir::Value;

HostDenormals host_denormals(const VariantContext& context, Width width) {
  const bool doubles = width == Width::Double;
  const uint32_t bits = (doubles ? kDouble : kSingle).denormals();
  const uint32_t kept = context.shader.float_mode & bits;
  if (kept == 0 && context.has(doubles ? Feature::DenormFlush64 : Feature::DenormFlush32))
    return HostDenormals::Flush;
  if (kept == bits && context.has(doubles ? Feature::DenormPreserve64 : Feature::DenormPreserve32))
    return HostDenormals::Preserve;
  if (doubles && context.use(Feature::ImplicitPreserve64)) return HostDenormals::PreserveUnasked;
  return width == Width::Single && context.use(Feature::ImplicitFlush32) ? HostDenormals::FlushUnasked
                                                                         : HostDenormals::Unspecified;
}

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
  case Op::GuestLdexp: return Op::Ldexp;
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

Operation::Operation(Lowering& lowering, RunTimeValues& run_time_values, const ir::Inst& inst)
    : context(lowering),
      run_time(run_time_values),
      b(lowering.b),
      op(inst.op),
      width(static_cast<Width>(inst.imm)),
      count(info(inst.op).operands().size() - 1),
      args(inst.args),
      mode(b.constant_of(args[count])) {}

bool Operation::has_native_edges() const {
  const auto at_run_time = [&](Value value) { return run_time.contains(value); };
  return context.has(Feature::NativeFloatEdges) &&
         std::any_of(args.begin(), args.begin() + count, at_run_time) &&
         context.use(Feature::NativeFloatEdges);
}

bool Operation::may_mistake_sign() const {
  const Op source = b[args[0]].op;
  return context.has(Quirk::SignedFieldToFloat) &&
         (op == Op::GuestFromU ? source == Op::SField : source == Op::UToFloat || source == Op::SToFloat);
}

void Operation::list_as_estimate() const {
  context.approximate("transcendentals",
                      "rcp, rsq, sqrt, exp, log, sin and cos may differ in their last bits");
}

Value Operation::host(Op host_op) const {
  std::array<Value, 4> operands = args;
  operands[count] = {};
  return b.emit(host_op, {}, operands);
}

Value Operation::emulate() const {
  return b.call(emulation_of(op, width), args[0], args[1], args[2], args[3]);
}

}  // namespace shaderd::fp
