#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Finds the blocks that all members of a group come to, equally often, if any of them does.
class Convergence {
 public:
  // Who branches by itself. For Waves, loads from one address are trusted to give one value.
  enum class Members : uint8_t { Waves, Lanes };

  // Members count no longer once they come to a block that `is_way_out` marks.
  Convergence(const ir::Function& function, Members members, Vector<bool> is_way_out = {});

  bool is_converged(BlockId block) const { return block >= meetings_[block]; }
  // Whether some may leave the block one way while others do not.
  bool may_part_at(BlockId block) const {
    return !is_converged(block) || differs_[function_.block(block).condition] != 0;
  }

 private:
  void visit(BlockId block, bool optimistic);
  bool spread_to_phis(BlockId block);
  bool is_members_own(const ir::Inst& inst) const;
  bool any_differs(std::span<const ir::Value> values) const;

  const ir::Function& function_;
  Members members_;
  Vector<bool> is_way_out_;
  ir::ValueMap<uint8_t> differs_;
  // By block: where the members that have parted before it come together.
  Vector<BlockId> meetings_;
};

// By block: whether every path through the function passes it.
Vector<bool> unavoidable_blocks(const ir::Function& function);

// Whether some waves of a group may come to a barrier that others skip, or come to it more often.
enum class BarrierFlow : uint8_t {
  Converged,
  EarlyExits,        // only because those others end, as after a test of bounds
  ExitsAfterStores,  // likewise, and they may store outside the group on their way
  Divergent,
};
BarrierFlow find_barrier_flow(const ir::Function& function);

}  // namespace shaderd
