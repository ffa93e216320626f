#include "recompiler/stages/groups/sweeping_pass.h"

#include <bit>

#include "recompiler/ir/pass_memory.h"

namespace shaderd {

using ir::Value;

namespace {

constexpr BlockId kSweep = 1;

// The sweep's loop holds a loop of one block for each inner one, and a block after each.
Graph sweep_with(uint32_t inner_loops) {
  std::vector<Successors> blocks{{kSweep, kNoBlock}};
  for (BlockId inner = kSweep + 1; inner < 2 * inner_loops + 1; inner += 2)
    blocks.insert(blocks.end(), {{inner, kNoBlock}, {inner, inner + 1}});
  blocks.push_back({kSweep, static_cast<BlockId>(blocks.size() + 1)});
  blocks.push_back({kNoBlock, kNoBlock});
  return Graph(blocks);
}

}  // namespace

SweepingPass::SweepingPass(const PassInputs& inputs, VariantContext& context, uint32_t most_items,
                           uint32_t inner_loops)
    : inputs_(inputs),
      graph_(sweep_with(inner_loops)),
      threads_(std::bit_floor(std::min({context.host.target.max_group_invocations,
                                        context.host.target.max_group_size_x, most_items, 256U}))),
      has_one_item_(most_items == 1) {
  context.begin_companion(HostStage::Compute);
  context.group_words = 2 * threads_;
}

void SweepingPass::generate(Lowering& lowering) {
  ir::Builder& b = lowering.b;
  if (threads_ == 1) b.define_input(ir::Op::LocalIndex, ir::kZero);
  for (uint32_t local = 0; local <= kNextItem; ++local) b.store_local({local}, 0);
  const Value items = begin(lowering);

  b.set_block(kSweep);
  const Value first = b.load_local({kNextItem});
  const Value item = b.add(first, b.local_index());
  visit(lowering, item, b.uless(item, items));
  const Value next = b.add(first, threads_);
  b.store_local({kNextItem}, next);
  const Value goes_on = has_one_item_ ? ir::kFalse : b.uless(next, items);
  b.function().block(b.block()).condition = goes_on;

  b.set_block(b.block() + 1);
  end(lowering);
}

void SweepingPass::declare(spirv::Module& module, const VariantContext& /*context*/) {
  module.execution_mode(spv::ExecutionModeLocalSize, {threads_, 1, 1});
}

// Each step doubles the items that a word covers. The two halves of the group's words take turns, so that a
// step needs one barrier.
Value SweepingPass::accumulate(ir::Builder& b, Total total, Combine combine, Value x) const {
  const auto combined = [&](Value first, Value second) {
    if (combine == Combine::Greatest) return b.umax(first, second);
    const Value sum = b.add(first, second);
    return combine == Combine::Sum ? sum : b.umin(sum, pass_memory::kMostGroups + 1);
  };
  if (has_one_item_) return b.store_local({total}, combined(ir::kZero, x)), ir::kZero;
  const Value thread = b.local_index();
  uint32_t half = 0;
  const auto from_earlier = [&](uint32_t distance) {
    half ^= threads_;
    b.write_group_word(ir::kTrue, b.add(thread, half), x);
    b.group_barrier();
    const Value other = b.add(b.bit_and(b.sub(thread, distance), threads_ - 1), half);
    return b.select(b.uless(thread, distance), 0, b.read_group_word(other));
  };
  for (uint32_t distance = 1; distance < threads_; distance *= 2) x = combined(x, from_earlier(distance));

  const Value before = b.load_local({total});
  const Value earlier = from_earlier(1);
  b.store_local({total}, combined(before, b.read_group_word(half + threads_ - 1)));
  b.group_barrier();
  return combined(before, earlier);
}

}  // namespace shaderd
