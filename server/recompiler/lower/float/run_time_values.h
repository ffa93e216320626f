#pragma once

#include "recompiler/analysis/wave_analysis.h"

namespace shaderd::fp {

// Tells which values a driver cannot work out while it compiles, even by unrolling a loop or by following one
// side of a choice. Its constant folder need not treat floats as its instructions do. The function may grow
// between questions.
class RunTimeValues {
 public:
  // What the function is being made from. It alone tells what operands count, and what a loop will bring.
  struct Guest {
    const ir::Function& function;
    const LoneLane* lane;  // if lanes run alone
  };

  // RADV moves nothing but sums, products and comparisons into the sides of a choice that it cannot decide.
  RunTimeValues(const ir::Function& function, Guest guest, bool driver_follows_sides)
      : function_(function), guest_(guest), driver_follows_sides_(driver_follows_sides) {}

  bool contains(ir::Value value);
  // `made` stands for the guest's `phi`, and has the operands of its forward edges.
  void enter_phi(ir::Value made, ir::Value phi);
  // `made` is a phi that stands for `select`.
  void enter_select(ir::Value made, const ir::Inst& select);

 private:
  // Of any instruction but a phi.
  bool is_at_run_time(const ir::Inst& inst, auto operand_is) const;
  // Whether `test` holds for each operand of the guest's `phi` that counts, by its place and its edge.
  bool on_each_edge(ir::Value phi, auto test) const;
  void follow_guest_loops();
  void add(ir::Value phi);

  const ir::Function& function_;
  Guest guest_;
  bool driver_follows_sides_;
  Vector<uint8_t> known_{0};  // by value, up to the latest that was asked about
  // The guest's phis to which a back edge may bring a constant. Found when the first loop is met.
  std::optional<ir::ValueMap<uint8_t>> reset_by_loop_;
};

}  // namespace shaderd::fp
