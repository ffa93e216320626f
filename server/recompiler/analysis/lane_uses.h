#pragma once

#include "recompiler/analysis/lane_facts.h"

namespace shaderd {

// The values that a lane depends on when it runs by itself, and the last block that uses each. A select's
// arm that LaneFacts rule out is no use, nor is the vote that a branch takes straight from a mask.
//
// The two sides of a guest's if and else are separate branches on one condition. So a phi after the first
// is often used only where that condition is known, and then needs only the operands that go with it.
class LaneUses {
 public:
  void find(const ir::Function& function, LaneFacts& facts);

  const ir::LiveValues& needed() const { return needed_; }
  bool is_needed(ir::Value value) const { return needed_[value] != 0; }
  bool is_needed(ir::Value phi, Graph::Edge edge) const {
    return (needed_[phi] & outcomes_of(facts_->gate_on(edge))) != 0;
  }
  // A phi uses its operands at the end of its predecessors.
  BlockId last_use(ir::Value value) const { return last_uses_[value]; }

 private:
  // The outcomes of a phi's gate for which it is needed.
  using Outcomes = uint8_t;
  static constexpr Outcomes kIfTrue = 1;
  static constexpr Outcomes kIfFalse = 2;
  static constexpr Outcomes kAlways = 3;

  static Outcomes outcomes_of(Literal gate) {
    return gate.is(true) ? kIfTrue : gate.is(false) ? kIfFalse : kAlways;
  }
  Literal gate_of(ir::Value value) const;

  // `given` holds whenever the use matters.
  void use(ir::Value value, BlockId block, Literal given = {});
  void use_when(ir::Value value, BlockId block, Outcomes outcomes);
  void use_incoming(ir::Value phi);
  void use_operands(ir::Value value);

  const ir::Function* function_ = nullptr;
  LaneFacts* facts_ = nullptr;
  ir::ValueMap<Outcomes> needed_;
  ir::ValueMap<BlockId> last_uses_;
  Vector<ir::Value> waiting_;
};

}  // namespace shaderd
