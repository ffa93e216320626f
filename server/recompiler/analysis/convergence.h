#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Finds the blocks that all members of a group come to, equally often, if any of them does.
class Convergence {
 public:
  // Who branches by itself. For Waves, loads from one address are trusted to give one value.
  enum class Members : uint8_t { Waves, Lanes };

  Convergence(const ir::Function& function, Members members);

  bool is_converged(BlockId block) const { return block >= meetings_[block]; }

 private:
  void visit(BlockId block, bool optimistic);
  bool spread_to_phis(BlockId block);
  bool is_members_own(const ir::Inst& inst) const;
  bool any_differs(std::span<const ir::Value> values) const;

  const ir::Function& function_;
  Members members_;
  ir::ValueMap<uint8_t> differs_;
  // By block: where the members that have parted before it come together.
  Vector<BlockId> meetings_;
};

// By block: whether every path through the function passes it.
Vector<bool> unavoidable_blocks(const ir::Function& function);
// Whether some waves of a group may come to a barrier that others skip, or come to it more often.
bool has_divergent_barrier(const ir::Function& function);

}  // namespace shaderd
