#include "recompiler/waves/divergent_barriers.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Past this many, a loop's values are taken to differ.
constexpr int kMostSweeps = 8;

// Finds the values that may differ from wave to wave, and the blocks under a branch on one.
class Sweep {
 public:
  explicit Sweep(const ir::Function& function) : function_(function) { differs_.reset(function.size()); }

  bool finds_divergent_barrier() {
    changed_ = false;
    const Graph& graph = function_.graph();
    BlockId meeting = kEntryBlock;  // where the waves that have parted come together
    BlockId last_barrier = kEntryBlock;
    for (BlockId block = 0; block < graph.size(); ++block) {
      if (!function_.block(block).reachable) continue;
      if (visit(block, block <= meeting)) last_barrier = block;
      if (last_barrier == block && block < meeting) return true;
      if (block >= meeting && differs_[function_.block(block).condition] == 0) continue;
      if (graph[block].successors[0] == kNoBlock) meeting = kNoBlock;
      for (uint32_t side = 0; side < 2 && graph[block].successors[side] != kNoBlock; ++side) {
        if (!function_.can_take({block, side})) continue;
        const BlockId target = graph[block].successors[side];
        if (target <= last_barrier) return true;
        meeting = std::max(meeting, target);
      }
    }
    return false;
  }

  bool changed() const { return changed_; }

 private:
  // Returns whether the block has a barrier.
  bool visit(BlockId block, bool waves_have_parted) {
    for (const Value phi : function_.phis(block)) {
      if (differs_[phi] != 0 || !(waves_have_parted || any_differs(function_.incoming(phi)))) continue;
      differs_[phi] = 1;
      changed_ |= function_.graph().is_loop_header(block);
    }
    bool has_barrier = false;
    for (const Value value : function_.body(block)) {
      const ir::Inst& inst = function_[value];
      has_barrier |= inst.op == Op::GroupBarrier;
      const bool own = inst.op == Op::WaveIndex || inst.op == Op::LocalIndex || inst.op == Op::LocalId ||
                       inst.op == Op::LanePresent || inst.op == Op::Clock ||
                       (inst.is(ir::kReads) && inst.is(ir::kDivergent | ir::kEffect));
      differs_[value] = own || any_differs(inst.args) ? 1 : 0;
    }
    return has_barrier;
  }

  bool any_differs(std::span<const Value> values) const {
    return std::any_of(values.begin(), values.end(), [&](Value value) { return differs_[value] != 0; });
  }

  const ir::Function& function_;
  ir::ValueMap<uint8_t> differs_;
  bool changed_ = false;
};

}  // namespace

bool has_divergent_barrier(const ir::Function& function) {
  Sweep sweep(function);
  for (int count = 0; count < kMostSweeps; ++count) {
    if (sweep.finds_divergent_barrier()) return true;
    if (count != 0 && !sweep.changed()) return false;
  }
  return true;
}

void list_divergent_barrier(const VariantContext& context) {
  context.approximate("divergent_barrier",
                      "some waves may skip a barrier that others wait at, which Vulkan leaves undefined");
}

}  // namespace shaderd
