#include "recompiler/opt/rejoined_masks.h"

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/opt/trivial_phis.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class MaskRejoiner {
 public:
  explicit MaskRejoiner(ir::Function& function) : function_(function), graph_(function.graph()) {
    earlier_.reset(function.size());
  }

  bool run() {
    for (BlockId block = 0; block < graph_.size(); ++block) {
      for (const Value phi : function_.phis(block)) {
        for (Value& operand : function_.incoming(phi)) update(operand);
        if (function_[phi].type == ir::Type::Bool && !graph_.is_loop_header(block))
          settle(phi, phi, ir::kFalse);
      }
      for (const Value value : function_.body(block)) {
        ir::Inst& inst = function_[value];
        for (Value& operand : inst.args) update(operand);
        if (inst.op == Op::LogicalOr) settle(value, inst.args[0], inst.args[1]);
      }
    }
    // Back edges bring masks that were settled after their phis.
    for (const Value phi : function_.find_all(Op::Phi)) {
      for (Value& operand : function_.incoming(phi)) update(operand);
    }
    return has_changed_;
  }

 private:
  void update(Value& operand) {
    if (!earlier_[operand]) return;
    operand = earlier_[operand];
    has_changed_ = true;
  }

  void settle(Value mask, Value x, Value y) {
    steps_ = budget::kMaskSteps;
    const Value same = union_of(x, y);
    if (same && same != mask && graph_.dominates(function_[same].block, function_[mask].block))
      earlier_[mask] = same;
  }

  // An existing mask that is x or y.
  Value union_of(Value x, Value y) {
    if (function_[x].op != Op::Phi || (function_[y].op == Op::Phi && function_[y].block > function_[x].block))
      std::swap(x, y);
    const bool has_phi = function_[x].op == Op::Phi && !graph_.is_loop_header(function_[x].block);
    if (const Value common = has_phi ? union_on_every_edge(x, y) : Value{}) return common;
    Vector<Value> parts{x, y};
    for (size_t next = 0; next < std::min(parts.size(), budget::kMaskTerms) && --steps_ > 0; ++next) {
      const ir::Inst& part = function_[parts[next]];
      if (parts[next] && have_same_union(function_, {x, y}, {parts[next], parts[next]})) return parts[next];
      if (part.op == Op::LogicalAnd || part.op == Op::LogicalXor)
        parts.insert(parts.end(), {part.args[0], part.args[1]});
    }
    return {};
  }

  Value union_on_every_edge(Value phi, Value other) {
    const BlockId block = function_[phi].block;
    const bool is_pair = function_[other].op == Op::Phi && function_[other].block == block;
    if (!is_pair && (function_[other].block == block || !graph_.dominates(function_[other].block, block)))
      return {};
    Value common;
    for (size_t slot = 0; slot < function_.incoming(phi).size(); ++slot) {
      const Value arriving = function_.incoming(phi)[slot];
      if (!arriving) continue;
      const Value beside = is_pair ? function_.incoming(other)[slot] : other;
      const Value here = beside == ir::kFalse ? arriving
                         : --steps_ > 0       ? union_of(arriving, beside)
                                              : Value{};
      if (!here || (common && here != common)) return {};
      common = here;
    }
    return common;
  }

  ir::Function& function_;
  const Graph& graph_;
  ir::ValueMap<Value> earlier_;
  int steps_ = 0;
  bool has_changed_ = false;
};

}  // namespace

bool rejoin_masks(ir::Function& function) {
  const bool has_rejoined = MaskRejoiner(function).run();
  return remove_trivial_phis(function) || has_rejoined;
}

}  // namespace shaderd
