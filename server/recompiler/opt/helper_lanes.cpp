#include "recompiler/opt/helper_lanes.h"

#include <utility>

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/wave_analysis.h"
#include "recompiler/ir/image.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

bool reaches_memory(const ir::Inst& inst) {
  return inst.is(ir::kEffect) && inst.is(ir::kGlobal | ir::kShared);
}

class HelperLanes {
 public:
  explicit HelperLanes(ir::Function& function) : function_(function), graph_(function.graph()) {}

  void run() {
    for (const Value value : function_.body(kEntryBlock)) {
      if (function_[value].op == Op::Covered) covered_ = value;
    }
    if (!covered_) return;
    const Vector<BlockId> exits = find_early_exits();
    demotes_ = !exits.empty();
    wrappers_.reset(function_.size());
    wrap(covered_);
    for (const BlockId block : exits) demote(block);
    wrap_live_phis();
    launched_ = function_.insert(kEntryBlock, {}, Op::Launched, Type::Bool);
    for (BlockId block = 0; block < graph_.size(); ++block) simplify(block);
    find_observed();
    wrap_other_uses();
  }

 private:
  // Stands for a mask that is false only in helpers: everywhere, or once the lanes have passed a Demote.
  struct Wrapper {
    Value value;
    BlockId after = kNoBlock;
  };

  // One past the last block from which a quad read can be reached.
  BlockId end_of_quad_reads() const {
    for (BlockId block = graph_.size(); block-- > 0;) {
      for (const Value value : function_.body(block)) {
        if (!reads_its_quad(function_[value])) continue;
        BlockId end = block + 1;
        for (BlockId loop = graph_[block].loop; loop != kNoBlock; loop = graph_[loop].outer_loop)
          end = graph_[loop].loop_end;
        return end;
      }
    }
    return kEntryBlock;
  }

  bool precedes(BlockId branch, BlockId horizon) const {
    return branch + (graph_[branch].loop == kNoBlock ? 1 : 0) < horizon;
  }

  void wrap(Value mask) { wrappers_[mask] = {function_.insert_after(mask, Op::Live, Type::Bool, {mask})}; }

  Value wrapper_of(Value mask, BlockId block, bool at_end) const {
    if (mask.id >= masks_end_) return {};
    const auto [wrapper, after] = wrappers_[mask];
    return after == kNoBlock || (graph_.dominates(after, block) && (at_end || after != block)) ? wrapper
                                                                                               : Value{};
  }

  bool is_live(Value mask, BlockId block, bool at_end = false, int depth = budget::kMaskDepth) const {
    const ir::Inst& inst = function_[mask];
    if (mask == ir::kTrue || inst.op == Op::Launched || wrapper_of(mask, block, at_end)) return true;
    const auto operand = [&](int index) {
      return depth > 0 && is_live(inst.args[index], block, at_end, depth - 1);
    };
    if (inst.op == Op::LogicalAnd) return operand(0) && operand(1);
    if (inst.op == Op::Copy) return operand(0);
    return inst.op == Op::LogicalOr && (operand(0) || operand(1));
  }

  // Every phi is taken for live, as its own wrapper, until an operand says otherwise.
  void wrap_live_phis() {
    Vector<Value> phis;
    for (BlockId block = 0; demotes_ && block < graph_.size(); ++block) {
      for (const Value phi : function_.phis(block)) {
        if (function_[phi].type == Type::Bool && !wrappers_[phi].value)
          wrappers_[phis.emplace_back(phi)] = {phi};
      }
    }
    const auto drop_if_not_live = [&](Value phi) {
      const auto edges = graph_.predecessors(function_[phi].block);
      for (size_t slot = 0; slot < edges.size(); ++slot) {
        if (!function_.can_take(edges[slot]) ||
            is_live(function_.incoming(phi)[slot], edges[slot].from, true))
          continue;
        wrappers_[phi] = {};
        return true;
      }
      return false;
    };
    int sweeps = 0;
    while (++sweeps < budget::kHelperSweeps && std::erase_if(phis, drop_if_not_live) != 0) continue;
    for (const Value phi : phis) {
      wrappers_[phi] = {};
      if (sweeps < budget::kHelperSweeps) wrap(phi);
    }
  }

  // Nothing matters in a quad that has no live lane, and a helper has no need to be killed.
  void simplify(BlockId block) {
    for (const Value value : function_.body(block)) {
      const ir::Inst& inst = function_[value];
      if (inst.op == Op::QuadAny && is_live(inst.args[0], block)) {
        function_.replace(value, launched_);
      } else if (inst.op == Op::EndPixel && implies(function_, Literal(covered_), Literal(inst.args[0]))) {
        function_[value].args[0] = ir::kTrue;
      }
    }
  }

  // The branches to an exit that every covered lane outside their mask is bound for, if a quad read follows
  // one.
  Vector<BlockId> find_early_exits() {
    Vector<BlockId> branches;
    for (BlockId block = 0; block < graph_.size() && branches.size() < budget::kEarlyExits; ++block) {
      if (is_early_exit(function_, block)) branches.push_back(block);
    }
    const BlockId horizon = end_of_quad_reads();
    const auto is_needed = [&] { return !branches.empty() && precedes(branches[0], horizon); };
    if (!is_needed()) return {};
    keep_fatal_branches(function_, branches);
    return is_needed() ? branches : Vector<BlockId>{};
  }

  void demote(BlockId block) {
    const Vote vote = vote_of(function_, block);
    const auto append = [&](Op op, Value x) {
      return function_.insert(block, function_.block(block).last, op,
                              op == Op::Demote ? Type::Void : Type::Bool, {x});
    };
    append(Op::Demote, append(Op::LogicalNot, vote.mask));
    const Value wrapper = append(Op::Live, vote.mask);
    branch_on(function_, block, wrapper);
    if (!wrappers_[vote.mask].value) wrappers_[vote.mask] = {wrapper, block};
  }

  // The values that a helper has to get right. The host drops a helper's writes, but a demoted lane need not
  // become one, and a helper in a loop must not wait for an atomic that it never does.
  void find_observed() {
    observed_.reset(function_.size());
    Vector<Value> waiting;
    const auto observe = [&](Value value) {
      if (value && std::exchange(observed_[value], 1) == 0) waiting.push_back(value);
    };
    const BlockId horizon = end_of_quad_reads();
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (precedes(block, horizon)) observe(function_.block(block).condition);
      for (const Value value : function_.body(block)) {
        const ir::Inst& inst = function_[value];
        if (inst.is(ir::kQuad)) observe(value);
        if (has_implicit_gradients(inst)) observe(function_[inst.args[3]].args[0]);
        if (reaches_memory(inst) && (demotes_ || graph_[block].loop != kNoBlock)) {
          observed_[value] = 1;
          observe(inst.args[0]);
        }
      }
    }
    while (!waiting.empty()) {
      const Value value = waiting.back();
      waiting.pop_back();
      const ir::Inst& inst = function_[value];
      if (inst.op == Op::Phi) {
        for (const Value operand : function_.incoming(value)) observe(operand);
      } else if (inst.op == Op::Select && function_[inst.args[0]].op == Op::Launched) {
        observe(inst.args[1]);
      } else if (inst.op != Op::Live) {
        for (const Value operand : inst.args) observe(operand);
      }
    }
  }

  void wrap_other_uses() {
    const auto replace = [&](Value& operand, BlockId block, bool at_end) {
      if (function_[operand].type != Type::Bool) return;
      if (const Value wrapper = wrapper_of(operand, block, at_end)) operand = wrapper;
    };
    for (BlockId block = 0; block < graph_.size(); ++block) {
      const auto edges = graph_.predecessors(block);
      for (const Value phi : function_.phis(block)) {
        for (size_t slot = 0; observed_[phi] == 0 && slot < edges.size(); ++slot)
          replace(function_.incoming(phi)[slot], edges[slot].from, true);
      }
      for (const Value value : function_.body(block)) {
        if (observed_[value] != 0 || function_[value].op == Op::Live) continue;
        for (Value& operand : function_[value].args) replace(operand, block, false);
      }
    }
  }

  ir::Function& function_;
  const Graph& graph_;
  Value covered_;
  Value launched_;
  bool demotes_ = false;
  // Later values are this pass's own.
  const uint32_t masks_end_ = function_.size();
  ir::ValueMap<Wrapper> wrappers_;
  ir::ValueMap<uint8_t> observed_;
};

}  // namespace

void release_helper_lanes(ir::Function& function) { HelperLanes(function).run(); }

}  // namespace shaderd
