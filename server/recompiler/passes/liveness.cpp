#include "recompiler/passes/liveness.h"

#include <algorithm>

namespace shaderd {

// Most operands are older than their users, so one sweep from the newest value finds them. The few that
// the sweep has already passed are followed at once.
const ir::ValueMap<uint8_t>& Liveness::find(const ir::Function& function, std::span<const ir::Value> roots,
                                            const CompletePhi& complete) {
  live_.reset(function.size());
  for (const ir::Value root : roots) live_[root] = 1;
  for (BlockId block = 0; block < function.graph().size(); ++block)
    live_[function.block(block).condition] = 1;

  // Pointers of its own, since a store of a byte could change any that lie in memory.
  uint8_t* live = &live_[{}];
  const ir::Inst* insts = &function[{}];
  for (uint32_t id = function.size() - 1; id != 0; --id) {
    if (live[id] == 0 && !insts[id].is(ir::kEffect)) continue;
    live[id] = 1;
    const auto [a, b, c, d] = insts[id].args;
    if (insts[id].op == ir::Op::Phi || std::max({a.id, b.id, c.id, d.id}) > id) {
      follow(function, {id}, complete);
      live = &live_[{}];
      insts = &function[{}];
    } else {
      live[a.id] = live[b.id] = live[c.id] = live[d.id] = 1;
    }
  }
  return live_;
}

void Liveness::follow(const ir::Function& function, ir::Value sweep, const CompletePhi& complete) {
  for (ir::Value value = sweep;; behind_.pop_back()) {
    const bool phi = function[value].op == ir::Op::Phi;
    if (phi && complete) {
      complete(value);
      live_.extend(function.size());
    }
    for (const ir::Value operand : phi ? function.incoming(value) : std::span(function[value].args)) {
      if (operand.id > sweep.id && live_[operand] == 0) behind_.push_back(operand);
      live_[operand] = 1;
    }
    if (behind_.empty()) return;
    value = behind_.back();
  }
}

}  // namespace shaderd
