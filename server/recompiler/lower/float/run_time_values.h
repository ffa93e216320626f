#pragma once

#include "recompiler/analysis/wave_analysis.h"

namespace shaderd::fp {

// Tells which values a driver cannot work out while it compiles, even by unrolling a loop or by following one
// side of a choice. Its constant folder need not treat floats as its instructions do. The function may grow
// between questions.
class RunTimeValues {
 public:
  explicit RunTimeValues(const ir::Function& function) : function_(function) {}

  bool contains(ir::Value value);
  // Only the pass that makes a phi knows which of its operands count, and what its loop has yet to bring.
  void add_phi(ir::Value phi);

 private:
  const ir::Function& function_;
  Vector<uint8_t> known_{0};  // by value, up to the latest that was asked about
};

// Whether a guest's phi that enters its loop as such a value stays one. `lane` is given if lanes run alone.
bool stays_at_run_time(const ir::Function& function, const LoneLane* lane, ir::Value phi);

}  // namespace shaderd::fp
