#include "recompiler/ir/liveness.h"

#include <algorithm>

namespace shaderd::ir {

// Most operands are older than their users, so one sweep from the newest value finds them. The few that
// the sweep has already passed are followed at once.
LiveValues find_live(const Function& function, std::span<const Value> roots,
                     const std::function<void(Value)>& complete) {
  LiveValues found;
  found.reset(function.size());
  for (const Value root : roots) found[root] = 1;
  for (BlockId block = 0; block < function.graph().size(); ++block)
    found[function.block(block).condition] = 1;

  Vector<Value> passed;
  const auto follow = [&](Value sweep) {
    for (Value value = sweep;; passed.pop_back()) {
      const bool phi = function[value].op == Op::Phi;
      if (phi && complete) {
        complete(value);
        found.extend(function.size());
      }
      for (const Value operand : function.operands(value)) {
        if (operand.id > sweep.id && found[operand] == 0) passed.push_back(operand);
        found[operand] = 1;
      }
      if (passed.empty()) return;
      value = passed.back();
    }
  };

  // Pointers of its own, since a store of a byte could change any that lie in memory.
  uint8_t* live = &found[{}];
  const Inst* insts = &function[{}];
  for (uint32_t id = function.size() - 1; id != 0; --id) {
    if (live[id] == 0 && !insts[id].is(kEffect)) continue;
    live[id] = 1;
    const auto [a, b, c, d] = insts[id].args;
    if (insts[id].op == Op::Phi || std::max({a.id, b.id, c.id, d.id}) > id) {
      follow({id});
      live = &found[{}];
      insts = &function[{}];
    } else {
      live[a.id] = live[b.id] = live[c.id] = live[d.id] = 1;
    }
  }
  return found;
}

Vector<Value> effects_in_use(const Function& function) {
  const LiveValues live = find_live(function);
  Vector<Value> used;
  for (Value user{1}; user.id < function.size(); ++user.id) {
    for (const Value operand : function.operands(user)) {
      if (live[user] != 0 && function[operand].is(kEffect)) used.push_back(operand);
    }
  }
  return used;
}

}  // namespace shaderd::ir
