#pragma once

#include "interpreter/wave.h"

namespace shaderd::interpreter {

// One lane's sources after their modifiers, and what an operation says about its result besides the value.
struct Lane {
  const Instruction& inst;
  unsigned index = 0;
  Mode mode;
  FloatFormat format = kF32;  // of the first source
  // Of the result.
  unsigned width = 32;
  bool is_signed = false;
  Rounding rounding = Rounding::NearestEven;
  const Interpolant* interpolant = nullptr;

  Int a = 0, b = 0, c = 0;   // extended as their types say; a float's bits
  Real x = 0, y = 0, z = 0;  // the same sources as floats, flushed as the mode says
  bool mask = false;         // this lane's bit of the mask source

  bool carry = false;
  Real error = 0;         // how far the result may be from the value
  bool any_zero = false;  // a zero result may have either sign
  // An infinite result is no overflow. By default, that holds if a source is infinite.
  bool truly_infinite = false;
};

// An operation on one lane. It gives an exact value, which the caller rounds, clamps or cuts to size.
struct VectorOperation {
  enum Trait : unsigned {
    Saturates = 1,      // an integer result obeys the clamp bit
    Reversed = 2,       // DPP moves the second source
    FlushesAlways = 4,  // single-precision denormals, whatever the mode
    ScalesAlways = 8,   // a single-precision result obeys omod even where denormals are kept
    KeepsDenormalSources = 16,
    KeepsDenormalResult = 32,
  };

  // It has one of the two.
  Int (*integer)(Lane&) = nullptr;
  Real (*real)(Lane&) = nullptr;
  unsigned traits = 0;
};

// For a packed instruction, that of each half.
const VectorOperation& vector_operation(Opcode opcode);

}  // namespace shaderd::interpreter
