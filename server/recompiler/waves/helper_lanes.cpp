#include "recompiler/waves/helper_lanes.h"

#include <utility>

#include "recompiler/waves/mask_algebra.h"
#include "recompiler/waves/quads.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// Each exit that is tried walks the rest of the shader.
constexpr int kMostExits = 32;
constexpr int kMaskSteps = 64;

bool reaches_memory(const ir::Inst& inst) {
  return inst.is(ir::kEffect) && inst.is(ir::kGlobal | ir::kShared);
}

class HelperLanes {
 public:
  explicit HelperLanes(ir::Function& function) : function_(function), graph_(function.graph()) {}

  bool run() {
    for (const Value value : function_.body(kEntryBlock)) {
      if (function_[value].op == Op::Covered) covered_ = value;
    }
    if (!covered_) return false;
    live_masks_.push_back({covered_, function_.insert_after(covered_, Op::Live, Type::Bool, {covered_})});
    launched_ = function_.insert(kEntryBlock, {}, Op::Launched, Type::Bool);

    const BlockId horizon = end_of_quad_reads();
    for (BlockId block = 0; block < graph_.size(); ++block) {
      simplify(block);
      if (block + 1 < horizon || demotes()) try_demoting(block);
    }
    find_observed();
    wrap_other_uses();
    return demotes();
  }

 private:
  // It is true in every lane but helpers, from its wrapper on.
  struct LiveMask {
    Value mask;
    Value wrapper;
  };

  bool demotes() const { return live_masks_.size() > 1; }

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

  bool holds_in(const LiveMask& live, BlockId block, bool at_end) const {
    const BlockId home = function_[live.wrapper].block;
    return live.mask == covered_ || (graph_.dominates(home, block) && (at_end || home != block));
  }

  Value wrapper_of(Value mask, BlockId block, bool at_end) const {
    for (const LiveMask& live : live_masks_) {
      if (live.mask == mask && holds_in(live, block, at_end)) return live.wrapper;
    }
    return {};
  }

  bool is_live(Value mask, BlockId block, bool at_end, int& steps) const {
    if (mask == ir::kTrue || wrapper_of(mask, block, at_end)) return true;
    const ir::Inst& inst = function_[mask];
    if (--steps < 0) return false;
    const auto operand = [&](int index) { return is_live(inst.args[index], block, at_end, steps); };
    if (inst.op == Op::LogicalAnd) return operand(0) && operand(1);
    if (inst.op == Op::LogicalOr) return operand(0) || operand(1);
    if (inst.op != Op::Phi) return inst.op == Op::Launched;
    const auto edges = graph_.predecessors(inst.block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (function_.can_take(edges[slot]) &&
          !is_live(function_.incoming(mask)[slot], edges[slot].from, true, steps))
        return false;
    }
    return true;
  }

  bool is_live(Value mask, BlockId block) const {
    int steps = kMaskSteps;
    return is_live(mask, block, false, steps);
  }

  // Nothing matters in a quad that has no live lane, and a helper has no need to be killed.
  void simplify(BlockId block) {
    for (const Value value : function_.body(block)) {
      const ir::Inst& inst = function_[value];
      if (inst.op == Op::QuadAny && is_live(inst.args[0], block)) {
        function_.redefine(value, Op::LogicalAnd, {launched_, ir::kTrue});
      } else if (inst.op == Op::EndPixel &&
                 are_disjoint(function_, Literal(covered_), ~Literal(inst.args[0]))) {
        function_[value].args[0] = ir::kTrue;
      }
    }
  }

  void try_demoting(BlockId block) {
    const Vote vote = vote_of(function_, block);
    if (!vote.any || graph_[block].loop != kNoBlock) return;
    const BlockId exit = graph_[block].successors[1 - vote.side_if_set];
    if (graph_[exit].successors[0] != kNoBlock || is_live(vote.mask, block) || ++exits_ > kMostExits ||
        !dooms_the_rest(block, vote.mask))
      return;

    const auto append = [&](Op op, Value x, Value y = {}) {
      return function_.insert(block, function_.block(block).last, op,
                              op == Op::Demote ? Type::Void : Type::Bool, {x, y});
    };
    const auto earlier = std::find_if(live_masks_.rbegin(), live_masks_.rend(),
                                      [&](const LiveMask& live) { return holds_in(live, block, false); });
    append(Op::Demote, append(Op::LogicalAnd, earlier->mask, append(Op::LogicalNot, vote.mask)));
    const Value wrapper = append(Op::Live, vote.mask);
    const Value any = append(Op::Any, wrapper);
    function_.block(block).condition = vote.side_if_set == 0 ? any : append(Op::LogicalNot, any);
    live_masks_.push_back({vote.mask, wrapper});
  }

  // Whether a lane outside `mask` writes no memory after this branch, and is killed however the shader ends.
  bool dooms_the_rest(BlockId branch, Value mask) {
    reached_.assign(graph_.size(), 0);
    reached_[branch] = 1;
    for (BlockId block = branch + 1; block < graph_.size(); ++block) {
      const auto edges = graph_.predecessors(block);
      if (!graph_[block].irreducible &&
          std::none_of(edges.begin(), edges.end(), [&](auto edge) { return is_reached(edge); }))
        continue;
      reached_[block] = 1;
      for (const Value value : function_.body(block)) {
        const ir::Inst& inst = function_[value];
        if (inst.op != Op::EndPixel && !reaches_memory(inst)) continue;
        int steps = kMaskSteps;
        if (!lies_within(inst.args[0], mask, branch, steps)) return false;
      }
    }
    return true;
  }

  bool is_reached(Graph::Edge edge) const { return reached_[edge.from] != 0 && function_.can_take(edge); }

  bool lies_within(Value lanes, Value mask, BlockId branch, int& steps) const {
    if (--steps < 0) return false;
    if (are_disjoint(function_, Literal(lanes), ~Literal(mask))) return true;
    const ir::Inst& inst = function_[lanes];
    if (inst.op == Op::LogicalAnd)
      return lies_within(inst.args[0], mask, branch, steps) || lies_within(inst.args[1], mask, branch, steps);
    if (inst.op != Op::Phi || inst.block <= branch || graph_.is_loop_header(inst.block)) return false;
    const auto edges = graph_.predecessors(inst.block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (is_reached(edges[slot]) && !lies_within(function_.incoming(lanes)[slot], mask, branch, steps))
        return false;
    }
    return true;
  }

  // The values that a helper has to get right. The host drops a helper's writes, but a demoted lane need not
  // become one, and a helper in a loop must not wait for an atomic that it never does.
  void find_observed() {
    observed_.reset(function_.size());
    std::vector<Value> waiting;
    const auto observe = [&](Value value) {
      if (value && std::exchange(observed_[value], 1) == 0) waiting.push_back(value);
    };
    const BlockId horizon = end_of_quad_reads();
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (block + 1 < horizon || (block < horizon && graph_[block].loop != kNoBlock))
        observe(function_.block(block).condition);
      for (const Value value : function_.body(block)) {
        const ir::Inst& inst = function_[value];
        if (inst.is(ir::kQuad)) observe(value);
        if (has_implicit_gradients(inst)) observe(function_[inst.args[3]].args[0]);
        if (reaches_memory(inst) && (demotes() || graph_[block].loop != kNoBlock)) {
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
    const auto wrap = [&](Value& operand, BlockId block, bool at_end) {
      if (function_[operand].type != Type::Bool) return;
      if (const Value wrapper = wrapper_of(operand, block, at_end)) operand = wrapper;
    };
    for (BlockId block = 0; block < graph_.size(); ++block) {
      const auto edges = graph_.predecessors(block);
      for (const Value phi : function_.phis(block)) {
        for (size_t slot = 0; observed_[phi] == 0 && slot < edges.size(); ++slot)
          wrap(function_.incoming(phi)[slot], edges[slot].from, true);
      }
      for (const Value value : function_.body(block)) {
        if (observed_[value] != 0 || function_[value].op == Op::Live) continue;
        for (Value& operand : function_[value].args) wrap(operand, block, false);
      }
    }
  }

  ir::Function& function_;
  const Graph& graph_;
  Value covered_;
  Value launched_;
  std::vector<LiveMask> live_masks_;
  int exits_ = 0;
  std::vector<uint8_t> reached_;
  ir::ValueMap<uint8_t> observed_;
};

}  // namespace

bool excuse_helper_lanes(ir::Function& function) { return HelperLanes(function).run(); }

}  // namespace shaderd
