#include "recompiler/passes/liveness.h"

namespace shaderd {

// Most operands are older than their users, so one sweep from the newest value finds them. The few that
// the sweep has already passed go on a list.
const ir::ValueMap<uint8_t>& Liveness::find(const ir::Function& function, std::span<const ir::Value> roots) {
  live_.reset(function.size());
  for (const ir::Value root : roots) live_[root] = 1;
  for (BlockId block = 0; block < function.graph().size(); ++block)
    live_[function.block(block).condition] = 1;

  for (ir::Value sweep{function.size() - 1}; sweep; --sweep.id) {
    if (live_[sweep] == 0 && !function[sweep].is(ir::kEffect)) continue;
    live_[sweep] = 1;
    const auto mark = [&](ir::Value operand) {
      if (operand.id > sweep.id && live_[operand] == 0) behind_.push_back(operand);
      live_[operand] = 1;
    };
    for (ir::Value value = sweep;;) {
      if (function[value].op == ir::Op::Phi) {
        for (const ir::Value operand : function.incoming(value)) mark(operand);
      } else {
        for (const ir::Value operand : function[value].args) mark(operand);
      }
      if (behind_.empty()) break;
      value = behind_.back();
      behind_.pop_back();
    }
  }
  return live_;
}

}  // namespace shaderd
