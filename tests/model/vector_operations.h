#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "model/wave.h"

namespace shaderd::model {

// One lane's sources after their modifiers, and what an operation says about its result besides the value.
struct Lane {
  Int a = 0, b = 0, c = 0;   // extended as their types say; a float's bits
  Real x = 0, y = 0, z = 0;  // the same sources as floats, flushed as the mode says
  bool mask = false;         // this lane's bit of the mask source
  unsigned index = 0;
  Mode mode;
  FloatFormat format = kF32;  // of the first source
  Rounding rounding = Rounding::NearestEven;

  bool carry = false;
  Real error = 0;         // how far the result may be from the value
  bool any_zero = false;  // a zero result may have either sign
};

// An operation on one lane. It gives an exact value, which the caller rounds, clamps or cuts to size.
struct VectorOperation {
  enum Trait : unsigned {
    Accumulates = 1,  // the third source is the destination
    WritesCarry = 2,
    ReadsMask = 4,       // its last argument
    ReadsVcc = 8,        // which no argument names
    FlushesAlways = 16,  // single-precision denormals, whatever the mode
    KeepsDenormalSources = 32,
    KeepsDenormalResult = 64,
  };

  Type result;  // of one bit for a comparison
  std::vector<Type> sources;
  unsigned traits = 0;
  std::function<Int(Lane&)> integer;
  std::function<Real(Lane&)> real;
};

// Null unless the mnemonic works on each lane alone and on whole operands, unlike v_pk and v_fma_mix.
const VectorOperation* find_vector_operation(const std::string& mnemonic);

}  // namespace shaderd::model
