#include "recompiler/lower/float/doubles.h"

#include <bit>
#include <cmath>

#include "recompiler/ir/wide.h"
#include "recompiler/lower/float/native.h"

namespace shaderd::fp {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

class DoubleLowering : Operation {
 public:
  explicit DoubleLowering(const Operation& operation) : Operation(operation), guest_(operation) {}

  Value lower() {
    if (op == Op::GuestRcp || op == Op::GuestRsq || op == Op::GuestSqrt) {
      context.require(Feature::Float64, "shaderFloat64", "the reciprocal or root of a double");
      list_as_estimate();
    }
    if (!context.has(Feature::Float64) || !(is_fast() || modes_agree())) return emulate();
    for (size_t i = 0; i < count; ++i) {
      if (b[args[i]].type != Type::Vector2) continue;
      const ir::Wide words(b, args[i]);
      args[i] = b.pack_double(words[0], words[1]);
    }
    const Value result = on_host();
    if (!result) return guest_.emulate();
    context.use(Feature::Float64);
    if (b[result].type != Type::Double) return result;
    const Value low = b.double_word({0}, result);
    return ir::Wide(b, low, b.double_word({1}, result)).value();
  }

 private:
  bool is_fast() const { return context.host.fast_math; }

  bool modes_agree() const {
    const HostDenormals host = host_denormals(context, Width::Double);
    const bool keeps = host == HostDenormals::Preserve || host == HostDenormals::PreserveUnasked;
    return context.has(Feature::PreserveSpecials64) && rounds_to_nearest() &&
           (keeps ? mode_has(kDouble.denormals())
                  : host == HostDenormals::Flush && mode_is(kDouble.denormals(), 0));
  }

  Value constant(double number) const {
    const auto bits = std::bit_cast<uint64_t>(number);
    return b.pack_double(bits, bits >> 32);
  }

  // Nothing if the host's result could differ.
  Value on_host() const {
    const Value x = args[0];
    switch (op) {
    case Op::GuestFma: return is_fast() || context.fuses() ? host() : Value{};
    case Op::GuestRoundEven: return is_fast() || !context.has(Quirk::TiesAwayFromZero) ? host() : Value{};
    case Op::GuestMin:
    case Op::GuestMax: return is_fast() ? host() : extreme();
    case Op::GuestFract: return is_fast() || is_on_radeon() ? host() : fraction();
    case Op::GuestLdexp: return is_on_radeon() ? host() : scaled_by_constant();
    case Op::GuestClamp:
      if (!mode_has(kDx10Clamp)) return {};
      return b.select(b.fless(constant(0), x), b.fmin(x, constant(1)), constant(0));
    case Op::GuestRcp:
    case Op::GuestRsq:
    case Op::GuestSqrt: return estimate();
    case Op::GuestFromU: return may_mistake_sign() ? Value{} : b.u_to_double(x);
    case Op::GuestFromS: return b.s_to_double(x);
    case Op::GuestToU:
    case Op::GuestToS: return is_on_radeon() ? host() : to_integer();
    case Op::GuestResize: return resize();
    default: return host();
    }
  }

  Value extreme() const {
    if (!mode_is(kIeee, 0) || !mode_has(kDouble.denormals()) || !has_native_edges()) return {};
    return host(op == Op::GuestMin ? Op::NativeMin : Op::NativeMax);
  }

  // A small negative number rounds up to one. Its high word tells that, and most GPUs compare doubles slowly.
  Value fraction() const {
    const Value difference = b.fsub(args[0], b.floor(args[0]));
    const Value is_one = b.equal(b.double_word({1}, difference), static_cast<uint32_t>(kDouble.one() >> 32));
    return b.select(is_one, constant(std::nextafter(1.0, 0.0)), difference);
  }

  // A driver may drop a product with one, and so its flush.
  Value scaled_by_constant() const {
    const auto exponent = b.constant_of(args[1]);
    if (!exponent || !mode_has(kDouble.denormals())) return {};
    const double factor = std::ldexp(1.0, static_cast<int32_t>(*exponent));
    return std::isnormal(factor) ? b.fmul(args[0], constant(factor)) : Value{};
  }

  // RADV refines these from singles, and loses denormals on the way.
  Value estimate() const {
    if (!has_native_edges() || context.has(Feature::RadeonInstructions)) return {};
    const Value root = op == Op::GuestRcp ? args[0] : b.sqrt(args[0]);
    return op == Op::GuestSqrt ? root : b.fdiv(constant(1), root);
  }

  Value to_integer() const {
    const Value x = args[0];
    if (op == Op::GuestToU) return b.float_to_u(b.fclamp(x, constant(0), constant(UINT32_MAX)));
    return b.select(b.is_nan(x), 0, b.float_to_s(b.fclamp(x, constant(INT32_MIN), constant(INT32_MAX))));
  }

  Value resize() const {
    const bool widens = width == Width::Double;
    if (is_fast()) return widens ? b.to_double(args[0]) : b.to_single(args[0]);
    if (!mode_is(kSingle.denormals() | kDouble.rounding(), 0)) return {};
    if (widens) return b.to_double(b.call(routine_of(Native::Flush), args[0]));
    return b.call(routine_of(Native::FlushedToSingle), args[0]);
  }

  const Operation guest_;
};

}  // namespace

Value lower_double(const Operation& operation) { return DoubleLowering(operation).lower(); }

}  // namespace shaderd::fp
