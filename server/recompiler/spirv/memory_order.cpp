#include "recompiler/spirv/memory_order.h"

#include <algorithm>

#include "recompiler/ir/memory.h"

namespace shaderd::spirv {
namespace {

using ir::HostSpace;
using ir::Op;

bool stores_outside_group(const ir::Inst& inst) {
  if (inst.op != Op::WriteWords && inst.op != Op::UpdateWords) return inst.is(ir::kPredicated);
  const HostSpace space = ir::HostAccess::from(inst.imm).space;
  return space != HostSpace::Shared && space != HostSpace::Private;
}

BlockId start_of_outermost_loop(const Graph& graph, BlockId block) {
  for (BlockId loop = graph[block].loop; loop != kNoBlock; loop = graph[loop].outer_loop) block = loop;
  return block;
}

}  // namespace

MemoryOrder::MemoryOrder(const ir::Function& function, const VariantContext& context)
    : needs_coherence_(context.stage != HostStage::Compute) {
  const std::vector<Binding>& bindings = context.variant.bindings;
  const bool writes =
      std::any_of(bindings.begin(), bindings.end(), [](const Binding& b) { return b.written; });
  if (!writes && !has_workgroups(context.stage)) return;
  constants_.resize(bindings.size());

  const Graph& graph = function.graph();
  bool stored = !has_workgroups(context.stage);
  for (BlockId block = 0; block < graph.size(); ++block) {
    for (const ir::Value value : function.body(block)) {
      const ir::Inst& inst = function[value];
      if (inst.op == Op::ReadConstant) {
        const auto access = ir::HostAccess::from(inst.imm);
        if (access.space == HostSpace::Buffer) constants_[access.binding] = !bindings[access.binding].written;
      }
      if (!inst.is(ir::kEffect)) continue;
      const bool barrier = inst.op == Op::GroupBarrier || inst.op == Op::WaveBarrier;
      if (barrier && !stored) early_barriers_.push_back(value.id);
      needs_coherence_ |= (barrier && stored) || inst.op == Op::MemoryFence;
      if (stored || !writes || !stores_outside_group(inst)) continue;
      stored = true;
      if (graph[block].loop == kNoBlock) continue;
      const BlockId start = start_of_outermost_loop(graph, block);
      needs_coherence_ |=
          std::erase_if(early_barriers_, [&](uint32_t id) { return function[{id}].block >= start; }) != 0;
    }
  }
  std::sort(early_barriers_.begin(), early_barriers_.end());
}

bool MemoryOrder::publishes(ir::Value barrier) const {
  return !std::binary_search(early_barriers_.begin(), early_barriers_.end(), barrier.id);
}

}  // namespace shaderd::spirv
