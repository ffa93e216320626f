#pragma once

#include <vector>

#include "recompiler/waves/lane_facts.h"

namespace shaderd {

// The values that a lane depends on when it runs by itself, and the last block that uses each. A select's
// arm that LaneFacts rule out is no use, nor is the vote that a branch takes straight from a mask.
class LaneUses {
 public:
  void find(const ir::Function& function, const LaneFacts& facts);

  const ir::ValueMap<uint8_t>& needed() const { return needed_; }
  bool is_needed(ir::Value value) const { return needed_[value] != 0; }
  // A phi uses its operands at the end of its predecessors.
  BlockId last_use(ir::Value value) const { return last_uses_[value]; }

 private:
  void use(ir::Value value, BlockId block);
  void use_operands(const ir::Function& function, const LaneFacts& facts, ir::Value value);

  ir::ValueMap<uint8_t> needed_;
  ir::ValueMap<BlockId> last_uses_;
  std::vector<ir::Value> waiting_;
};

}  // namespace shaderd
