#include "recompiler/spirv/memory_order.h"

#include <algorithm>
#include <spirv/unified1/spirv.hpp>

#include "recompiler/ir/image.h"
#include "recompiler/ir/memory.h"

namespace shaderd::spirv {
namespace {

using ir::HostSpace;
using ir::Op;

bool stores_outside_group(const ir::Inst& inst) {
  // No invocation reads what another has reported.
  if (inst.op != Op::WriteWords && inst.op != Op::UpdateWords)
    return inst.is(ir::kPredicated) && inst.op != Op::ReportFault;
  const HostSpace space = ir::HostAccess::from(inst.imm).space;
  return space != HostSpace::Shared && space != HostSpace::Private;
}

bool watches_other_groups(const ir::Inst& inst) {
  if (inst.op == Op::ViewRead) return ir::ViewAccess::from(inst.imm).detail != 0;
  return (inst.op == Op::ReadWord || inst.op == Op::ReadGuest) && ir::HostAccess::from(inst.imm).coherent;
}

BlockId start_of_outermost_loop(const Graph& graph, BlockId block) {
  for (BlockId loop = graph[block].loop; loop != kNoBlock; loop = graph[loop].outer_loop) block = loop;
  return block;
}

}  // namespace

MemoryOrder::MemoryOrder(const ir::Function& function, const VariantContext& context)
    : needs_coherence_(context.stage != HostStage::Compute) {
  for (const Binding& binding : context.variant.bindings) {
    if (!binding.written) continue;
    written_ |= binding.kind == BindingKind::StorageImage ? spv::MemorySemanticsImageMemoryMask
                                                          : spv::MemorySemanticsUniformMemoryMask;
  }
  if (written_ == 0) return;
  find_constants(function, context.variant.bindings);
  if (has_workgroups(context.stage)) find_early_barriers(function);
  needs_coherence_ |= !function.find_all(watches_other_groups).empty();
}

void MemoryOrder::find_constants(const ir::Function& function, const std::vector<Binding>& bindings) {
  constants_.resize(bindings.size());
  for (const ir::Value read : function.find_all(Op::ReadConstant)) {
    const auto access = ir::HostAccess::from(function[read].imm);
    if (access.space == HostSpace::Buffer) constants_[access.binding] = !bindings[access.binding].written;
  }
  for (const ir::Value read : function.find_all(Op::ReadWord)) {
    const auto access = ir::HostAccess::from(function[read].imm);
    if (access.space == HostSpace::Buffer) constants_[access.binding] = false;
  }
}

void MemoryOrder::find_early_barriers(const ir::Function& function) {
  const Graph& graph = function.graph();
  bool stored = false;
  for (BlockId block = 0; block < graph.size(); ++block) {
    for (const ir::Value value : function.body(block)) {
      const ir::Inst& inst = function[value];
      if (!inst.is(ir::kEffect)) continue;
      const bool barrier = inst.op == Op::GroupBarrier || inst.op == Op::WaveBarrier;
      if (barrier && !stored) early_barriers_.push_back(value.id);
      needs_coherence_ |= (barrier && stored) || inst.op == Op::MemoryFence;
      if (stored || !stores_outside_group(inst)) continue;
      stored = true;
      if (graph[block].loop == kNoBlock) continue;
      const BlockId start = start_of_outermost_loop(graph, block);
      needs_coherence_ |=
          std::erase_if(early_barriers_, [&](uint32_t id) { return function[{id}].block >= start; }) != 0;
    }
  }
  std::sort(early_barriers_.begin(), early_barriers_.end());
}

uint32_t MemoryOrder::semantics(ir::Value barrier) const {
  const bool early = std::binary_search(early_barriers_.begin(), early_barriers_.end(), barrier.id);
  return uint32_t{spv::MemorySemanticsAcquireReleaseMask} | spv::MemorySemanticsWorkgroupMemoryMask |
         (early ? 0 : written_);
}

}  // namespace shaderd::spirv
