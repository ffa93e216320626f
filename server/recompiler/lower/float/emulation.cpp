#include "recompiler/lower/float/emulation.h"

#include "recompiler/ir/soft_float.h"
#include "recompiler/support/refusal.h"

namespace shaderd::fp {
namespace {

using ir::Op;

// The host sees only a significand between one and four, so its range and its edge cases play no part.
Wide reciprocal_or_root(const Software& s, Op op, const Wide& x) {
  ir::Builder& b = s.b;
  const Number number = s.unpack(x);
  const Value odd = op == Op::GuestRcp ? ir::kZero : b.bit_and(number.exponent, 1);
  const Wide reduced = s.round({ir::kFalse, odd, number.significand});
  Value host = b.pack_double(reduced[0], reduced[1]);
  Value exponent = number.exponent;
  if (op != Op::GuestRcp) {
    host = b.sqrt(host);
    exponent = b.sar(exponent, 1);
  }
  if (op != Op::GuestSqrt) {
    host = b.fdiv(b.pack_double(0, kDouble.one() >> 32), host);
    exponent = b.sub(0, exponent);
  }
  const Value low = b.double_word({0}, host);
  const Wide finite = s.scale(s.with_sign(number.negative, Wide(b, low, b.double_word({1}, host))), exponent);

  const Wide at_limit = op == Op::GuestSqrt ? x : x ^ s.constant(kDouble.infinity());
  Wide result = select(b.logical_or(s.is_zero(x), s.is_infinite(x)), at_limit, finite);
  if (op != Op::GuestRcp)
    result = select(s.less(x, s.constant(0)), s.constant(kDouble.default_nan()), result);
  return s.nan_or(x, result);
}

// Singles go in, and MODE's rounding of halves decides the sign of an exact zero.
Wide fma_for_half(const Software& s, const Parameters& p) {
  const Value rounding = s.b.ufield(s.mode, kHalf.rounding_shift, 2);
  Software odd(s.b, kSingle, s.b.bit_or(rounding, kSingle.keeps_outputs()));
  odd.rounds_to_odd = true;
  const Wide x = s.input(p[0]);
  const Wide y = s.input(p[1]);
  return odd.multiply_add(x, y, s.input(p[2]));
}

Value emulate(const Software& s, Op op, const Parameters& p) {
  if (op == Op::GuestFromU || op == Op::GuestFromS) return s.from_integer(p[0], op == Op::GuestFromS).value();
  if (op == Op::GuestToU || op == Op::GuestToS) return s.to_integer(Wide(s.b, p[0]), op == Op::GuestToS);
  if (op == Op::GuestResize) return s.convert(s.format.words() == 1 ? kDouble : kSingle, p[0]).value();
  if (op == Op::GuestMixedFma) return fma_for_half(s, p).value();
  if (op == Op::GuestNarrow) return Software(s.b, kHalf, s.mode).convert(kSingle, p[0]).value();
  // It follows another operation, whose result is no input.
  if (op == Op::GuestClamp) return s.clamp(Wide(s.b, p[0])).value();

  const Wide x = s.input(p[0]);
  const auto y = [&] { return s.input(p[1]); };
  switch (op) {
  case Op::GuestAdd: return s.add(x, y()).value();
  case Op::GuestSub: return s.add(x, y() ^ s.constant(s.format.sign())).value();
  case Op::GuestMul: return s.multiply(x, y()).value();
  case Op::GuestFma: return s.multiply_add(x, y(), s.input(p[2])).value();
  case Op::GuestMin: return s.extreme(x, y(), false).value();
  case Op::GuestMax: return s.extreme(x, y(), true).value();
  case Op::GuestEqual: return s.equal(x, y());
  case Op::GuestLess: return s.less(x, y());
  case Op::GuestLessEqual: return s.b.logical_or(s.less(x, y()), s.equal(x, y()));
  case Op::GuestFloor: return s.integral(x, kDownward).value();
  case Op::GuestCeil: return s.integral(x, kUpward).value();
  case Op::GuestTrunc: return s.integral(x, kTowardZero).value();
  case Op::GuestRoundEven: return s.integral(x, kNearestEven).value();
  case Op::GuestFract: return s.fraction(x).value();
  case Op::GuestLdexp: return s.scale(x, p[1]).value();
  default: return reciprocal_or_root(s, op, x).value();
  }
}

template <Op Operation>
Value build(const Software& s, const Parameters& p) {
  return emulate(s, Operation, p);
}

struct Emulation {
  Op op;
  SoftwareRoutines routines;
};

template <Op Operation>
constexpr Emulation emulation(std::string_view signature) {
  return {Operation, software_routines<build<Operation>>(info(Operation).name, signature)};
}

constexpr std::array kEmulations{
    emulation<Op::GuestAdd>("f:ffu"),   emulation<Op::GuestSub>("f:ffu"),
    emulation<Op::GuestMul>("f:ffu"),   emulation<Op::GuestFma>("f:fffu"),
    emulation<Op::GuestMin>("f:ffu"),   emulation<Op::GuestMax>("f:ffu"),
    emulation<Op::GuestClamp>("f:fu"),  emulation<Op::GuestEqual>("b:ffu"),
    emulation<Op::GuestLess>("b:ffu"),  emulation<Op::GuestLessEqual>("b:ffu"),
    emulation<Op::GuestFloor>("f:fu"),  emulation<Op::GuestCeil>("f:fu"),
    emulation<Op::GuestTrunc>("f:fu"),  emulation<Op::GuestRoundEven>("f:fu"),
    emulation<Op::GuestFract>("f:fu"),  emulation<Op::GuestRcp>("f:fu"),
    emulation<Op::GuestRsq>("f:fu"),    emulation<Op::GuestSqrt>("f:fu"),
    emulation<Op::GuestFromU>("f:uu"),  emulation<Op::GuestFromS>("f:uu"),
    emulation<Op::GuestNarrow>("u:fu"), emulation<Op::GuestMixedFma>("f:fffu"),
    emulation<Op::GuestToU>("u:fu"),    emulation<Op::GuestToS>("u:fu"),
    emulation<Op::GuestLdexp>("f:fuu"), emulation<Op::GuestResize>("f:ou"),
};

}  // namespace

const ir::Routine& emulation_of(Op op, Width width) {
  for (const Emulation& known : kEmulations) {
    if (known.op == op) return known.routines[width];
  }
  refuse(ErrorCode::Internal, "{} has no emulation", info(op).name);
}

}  // namespace shaderd::fp
