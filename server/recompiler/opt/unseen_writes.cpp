#include "recompiler/opt/unseen_writes.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// A value equals `before` outside `lanes`. Both are known wherever it is.
struct Write {
  Value before;
  Value lanes = ir::kFalse;
};

class RegisterHistory {
 public:
  RegisterHistory(const ir::Function& function, const LaneDemand& demand)
      : function_(function), graph_(function.graph()), demand_(demand), masks_(demand.masks()) {
    if (!function.has_phis()) return;
    joined_.reset(function.size());
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (!graph_.is_loop_header(block)) join_phis(block);
      for (BlockId loop = graph_[block].loop; loop != kNoBlock && graph_[loop].loop_end == block + 1;
           loop = graph_[loop].outer_loop)
        join_phis(loop);
    }
  }

  // The earliest value that `value` equals in `lanes`.
  Value seen_in(Value lanes, Value value) const {
    if (lanes == ir::kTrue || lanes == ir::kFalse) return value;
    Value seen = value;
    for (int steps = 0; steps < budget::kWritesBypassed; ++steps) {
      const Write write = write_of(value);
      if (!write.before || !masks_.are_disjoint(lanes, write.lanes)) break;
      value = write.before;
      if (write.lanes != ir::kFalse) seen = value;
    }
    return seen;
  }

 private:
  Write write_of(Value value) const {
    const ir::Inst& inst = function_[value];
    switch (inst.op) {
    case Op::Copy: return {inst.args[0]};
    case Op::Select: return {inst.args[2], masks_.node_of(inst.args[0])};
    case Op::Phi: return joined_[value];
    default: return {};
    }
  }

  void join_phis(BlockId block) {
    if (graph_[block].irreducible) return;
    for (const Value phi : function_.phis(block)) {
      if (demand_.live()[phi] != 0 && function_[phi].type == ir::Type::Word) joined_[phi] = join(phi);
    }
  }

  // Follows each operand back to what they all come from, which for a back edge is the phi itself.
  Write join(Value phi) const {
    const BlockId block = function_[phi].block;
    const auto edges = graph_.predecessors(block);
    Write all;
    int steps = budget::kWritesBypassed;
    const auto undo = [&](Value& value) {
      const Write write = write_of(value);
      value = write.before;
      all.lanes = value ? masks_.either(all.lanes, write.lanes) : ir::kTrue;
      return all.lanes != ir::kTrue && --steps > 0;
    };
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      Value operand = function_.incoming(phi)[slot];
      if (!operand) continue;
      if (!all.before) all.before = operand;
      const bool closes_loop = edges[slot].from >= block;
      while (operand != (closes_loop ? phi : all.before)) {
        if (!undo(closes_loop || is_later(operand, all.before) ? operand : all.before)) return {};
      }
    }
    const BlockId above = graph_[block].dominator;
    if (!all.before || !graph_.dominates(function_[all.before].block, above)) return {};
    return all.lanes == ir::kFalse ? all : Write{all.before, masks_.known_in(all.lanes, above)};
  }

  bool is_later(Value x, Value y) const {
    const auto place = [&](Value value) {
      return std::tuple(function_[value].block, function_[value].op != Op::Phi, value.id);
    };
    return place(x) > place(y);
  }

  const ir::Function& function_;
  const Graph& graph_;
  const LaneDemand& demand_;
  const MaskTree& masks_;
  ir::ValueMap<Write> joined_;
};

}  // namespace

bool bypass_unseen_writes(ir::Function& function, const LaneDemand& demand) {
  const RegisterHistory history(function, demand);
  Vector<std::pair<Value*, Value>> changes;
  const auto is_rewritten = [&](Value operand) {
    const ir::Inst& inst = function[operand];
    return inst.type == ir::Type::Word &&
           (inst.op == Op::Select || inst.op == Op::Phi || inst.op == Op::Copy);
  };
  const auto read = [&](Value& operand, Value lanes) {
    if (const Value seen = history.seen_in(lanes, operand); seen != operand)
      changes.emplace_back(&operand, seen);
  };
  for (Value value{1}; value.id < function.size(); ++value.id) {
    if (demand.live()[value] == 0) continue;
    if (function[value].op == Op::Phi) {
      const auto operands = function.incoming(value);
      for (size_t slot = 0; slot < operands.size(); ++slot) {
        if (is_rewritten(operands[slot])) read(operands[slot], demand.lanes_of_incoming(value, slot));
      }
    } else if (auto& operands = function[value].args; std::ranges::any_of(operands, is_rewritten)) {
      const LaneDemand::OperandLanes lanes = demand.lanes_of_operands(value);
      for (size_t i = 0; i < operands.size(); ++i) {
        if (is_rewritten(operands[i])) read(operands[i], lanes[i]);
      }
    }
  }
  // Last, since the history holds for the function as it was.
  for (const auto& [operand, seen] : changes) *operand = seen;
  return !changes.empty();
}

}  // namespace shaderd
