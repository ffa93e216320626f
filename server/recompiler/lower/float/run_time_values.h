#pragma once

#include "recompiler/analysis/wave_analysis.h"

namespace shaderd::fp {

// Tells which values a driver cannot work out while it compiles, even by unrolling a loop or by following one
// side of a choice. Its constant folder need not treat floats as its instructions do. The function may grow
// between questions.
class RunTimeValues {
 public:
  struct Guest {
    const ir::Function& function;
    const LoneLane* lane;  // if lanes run alone

    bool needs(ir::Value phi, Graph::Edge edge) const {
      return lane == nullptr || lane->uses.is_needed(phi, edge);
    }
  };

  explicit RunTimeValues(const ir::Function& function) : function_(function) {}

  bool contains(ir::Value value);
  // `made` stands for the guest's `phi`, which alone tells what operands count and what a loop will bring.
  void enter_phi(ir::Value made, const Guest& guest, ir::Value phi);

 private:
  const ir::Function& function_;
  Vector<uint8_t> known_{0};  // by value, up to the latest that was asked about
};

}  // namespace shaderd::fp
