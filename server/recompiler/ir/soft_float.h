#pragma once

#include <string_view>

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/wide.h"

namespace shaderd::fp {

using ir::Value;
using ir::Wide;

// A finite number. The top bit of the significand stands for two to the power of `exponent`.
struct Number {
  Value negative;
  Value exponent;
  Wide significand;
};

// The guest's floating point in integer instructions. It is exact on any host and in any MODE, which need
// not be known before the shader runs. A Wide here is the encoding of a float.
class Software {
 public:
  Software(ir::Builder& builder, const Format& of, Value in_mode) : b(builder), format(of), mode(in_mode) {}

  Wide constant(uint64_t bits) const { return Wide::constant(b, format.words(), bits); }
  // An operand as arithmetic sees it: flushed, if MODE says so. The functions below take these.
  Wide input(Value value) const { return flushed(Wide(b, value), format.keeps_inputs()); }
  Wide output(const Wide& x) const { return flushed(x, format.keeps_outputs()); }

  Value is_negative(const Wide& x) const { return (x & constant(format.sign())).non_zero(); }
  Value is_zero(const Wide& x) const { return b.logical_not(magnitude(x).non_zero()); }
  Value is_infinite(const Wide& x) const { return magnitude(x).equals(constant(format.infinity())); }
  Value is_nan(const Wide& x) const { return constant(format.infinity()).less(magnitude(x)); }
  Value is_finite(const Wide& x) const { return b.not_equal(exponent_field(x), 2 * format.bias() + 1); }
  Value is_signalling(const Wide& x) const;
  Value exponent_field(const Wide& x) const;
  Wide magnitude(const Wide& x) const { return x & constant(format.sign() - 1); }
  Wide with_sign(Value negative, const Wide& magnitude) const;
  // `x` if it is a NaN, made quiet in IEEE mode, and else `otherwise`.
  Wide nan_or(const Wide& x, const Wide& otherwise) const;

  // The top bit of an unpacked or normalised significand is set unless the number is zero.
  Number unpack(const Wide& x) const;
  Number normalise(const Number& number) const;
  // Takes a normalised number with a significand of any size.
  Wide round(const Number& number) const;

  Wide add(const Wide& x, const Wide& y) const;
  Wide multiply(const Wide& x, const Wide& y) const;
  // (x * y + z) * 2^scale, rounded once.
  Wide multiply_add(const Wide& x, const Wide& y, const Wide& z, Value scale = ir::kZero) const;
  Wide scale(const Wide& x, Value exponent) const;
  Wide integral(const Wide& x, Rounding direction) const;
  Wide fraction(const Wide& x) const;

  Value equal(const Wide& x, const Wide& y) const;
  Value less(const Wide& x, const Wide& y) const;
  Wide extreme(const Wide& x, const Wide& y, bool greatest) const;
  Wide clamp(const Wide& x) const;

  Wide convert(const Format& from, Value value) const;
  Wide from_integer(Value value, bool is_signed) const;
  Value to_integer(const Wide& x, bool is_signed) const;

  ir::Builder& b;
  const Format format;
  const Value mode;
  // Rounds toward zero and then sets the lowest bit of an inexact result, which can be rounded again to a
  // narrower format without harm.
  bool rounds_to_odd = false;

 private:
  Value has(uint32_t mode_bit) const { return b.not_equal(b.bit_and(mode, mode_bit), 0); }
  Value rounds(Rounding direction) const;
  Wide flushed(const Wide& x, uint32_t unless_mode_bit) const;
  Wide quiet_in_ieee_mode(const Wide& nan) const;
  Wide shift_keeping_trace(const Wide& x, Value count) const;
  Number product(const Wide& x, const Wide& y) const;
  Number sum(const Number& x, const Number& y) const;
  Wide infinite_product(const Wide& x, const Wide& y) const;
  Wide infinite_sum(const Wide& x, const Wide& y) const;
  // In the total order, where -0 is below +0.
  Value precedes(const Wide& x, const Wide& y) const;
};

using Parameters = std::array<Value, 4>;

// Makes a routine of `Build`. In its signature, such as "f:fuu", an f is a float of width `W`, an o is a
// single or a double, whichever `W` is not, and a u is a word. The last parameter is MODE.
template <Width W, Value (*Build)(const Software&, const Parameters&)>
constexpr ir::Routine software_routine(const char* name, std::string_view signature) {
  const auto type_of = [](char letter) {
    if (letter == 'b') return ir::Type::Bool;
    return letter == (W == Width::Double ? 'f' : 'o') ? ir::Type::Vector2 : ir::Type::Word;
  };
  const auto build = [](ir::Builder& b, const Parameters& parameters) {
    size_t count = parameters.size();
    while (!parameters[count - 1]) --count;
    return Build(Software(b, format_of(W), parameters[count - 1]), parameters);
  };
  ir::Routine routine{name, type_of(signature[0]), {}, build};
  for (size_t i = 2; i < signature.size(); ++i) routine.parameters[i - 2] = type_of(signature[i]);
  return routine;
}

// The same for singles, which also hold halves, and for doubles.
struct SoftwareRoutines {
  ir::Routine singles;
  ir::Routine doubles;

  const ir::Routine& operator[](Width width) const { return width == Width::Double ? doubles : singles; }
};

template <Value (*Build)(const Software&, const Parameters&)>
constexpr SoftwareRoutines software_routines(const char* name, std::string_view signature) {
  return {software_routine<Width::Single, Build>(name, signature),
          software_routine<Width::Double, Build>(name, signature)};
}

}  // namespace shaderd::fp
