#include "recompiler/tessellation/patch_branches.h"

#include <utility>
#include <vector>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Whatever its operands. A load from patch memory is caught by its handle, which comes from the ClaimSlot.
bool differs_by_patch(const ir::Inst& inst, bool writes_memory) {
  return inst.op == Op::LoadInput || inst.op == Op::Clock ||
         (inst.is(ir::kReads) && (inst.is(ir::kEffect) || writes_memory));
}

}  // namespace

bool branches_by_patch(const ir::Function& function) {
  bool writes_memory = false;
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const ir::Inst& inst = function[value];
    writes_memory |= inst.is(ir::kEffect) && inst.is(ir::kMemory | ir::kImage) &&
                     function[inst.args[1]].op != Op::PatchSpace;
  }

  ir::ValueMap<uint8_t> seen;
  seen.reset(function.size());
  std::vector<Value> waiting;
  for (BlockId block = 0; block < function.graph().size(); ++block)
    waiting.push_back(function.block(block).condition);
  while (!waiting.empty()) {
    const Value value = waiting.back();
    waiting.pop_back();
    if (!value || std::exchange(seen[value], 1) != 0) continue;
    const ir::Inst& inst = function[value];
    if (differs_by_patch(inst, writes_memory)) return true;
    const auto operands = inst.op == Op::Phi ? function.incoming(value) : std::span<const Value>(inst.args);
    waiting.insert(waiting.end(), operands.begin(), operands.end());
  }
  return false;
}

}  // namespace shaderd
