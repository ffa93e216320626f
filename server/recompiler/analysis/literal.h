#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// A value, or for a Bool its negation, or nothing known.
class Literal {
 public:
  constexpr Literal() = default;
  explicit constexpr Literal(ir::Value value)
      : bits_(value == ir::kTrue ? 2 * ir::kFalse.id + 1 : 2 * value.id) {}

  static constexpr Literal of(bool truth) { return Literal(truth ? ir::kTrue : ir::kFalse); }

  explicit constexpr operator bool() const { return bits_ != 0; }
  constexpr bool operator==(const Literal&) const = default;
  constexpr Literal operator~() const { return flipped_if(true); }
  constexpr Literal flipped_if(bool flip) const {
    Literal result;
    result.bits_ = bits_ != 0 && flip ? bits_ ^ 1 : bits_;
    return result;
  }

  constexpr ir::Value root() const { return {bits_ / 2}; }
  constexpr bool negated() const { return (bits_ & 1) != 0; }
  constexpr bool is(bool truth) const { return *this == of(truth); }
  constexpr bool is_constant_bool() const { return root() == ir::kFalse; }

 private:
  uint32_t bits_ = 0;
};

// What two paths have in common.
constexpr Literal meet(Literal x, Literal y) { return x == y ? x : Literal{}; }

constexpr Literal conjunction(Literal x, Literal y) {
  if (x.is(false) || y.is(false) || (x && x == ~y)) return Literal::of(false);
  if (x.is(true)) return y;
  return y.is(true) ? x : meet(x, y);
}

constexpr bool is_reducible(ir::Op op) {
  using enum ir::Op;
  return op == Select || op == LogicalAnd || op == LogicalOr || op == LogicalNot || op == LogicalXor ||
         op == Copy;
}

// What a select or a Bool operation comes to, given what its operands do.
template <typename Operand>
Literal reduce(const ir::Inst& inst, Operand operand) {
  using ir::Op;
  if (!is_reducible(inst.op)) return {};
  const Literal x = operand(inst.args[0]);
  if (!inst.args[1]) return x.flipped_if(inst.op == Op::LogicalNot);
  if (inst.op == Op::Select && x.is_constant_bool()) return operand(inst.args[x.is(true) ? 1 : 2]);
  const Literal y = operand(inst.args[1]);
  switch (inst.op) {
  case Op::LogicalAnd: return conjunction(x, y);
  case Op::LogicalOr: return ~conjunction(~x, ~y);
  case Op::LogicalXor:
    if (x.is_constant_bool()) return y.flipped_if(x.is(true));
    if (y.is_constant_bool()) return x.flipped_if(y.is(true));
    return x && x.root() == y.root() ? Literal::of(x != y) : Literal{};
  default: return meet(y, operand(inst.args[2]));
  }
}

// A branch on whether any lane of a mask is set.
struct Vote {
  ir::Value any;  // none for other branches
  ir::Value mask;
  uint32_t side_if_set = 0;
};

inline Vote vote_of(const ir::Function& function, BlockId block) {
  ir::Value condition = function.block(block).condition;
  const bool negated = function[condition].op == ir::Op::LogicalNot;
  if (negated) condition = function[condition].args[0];
  if (function[condition].op != ir::Op::Any) return {};
  return {condition, function[condition].args[0], negated ? 1U : 0U};
}

// Gives a branch on a vote a new one, on `mask`.
inline void branch_on(ir::Function& function, BlockId block, ir::Value mask) {
  const auto append = [&](ir::Op op, ir::Value x) {
    return function.insert(block, function.block(block).last, op, ir::Type::Bool, {x});
  };
  const bool negated = vote_of(function, block).side_if_set != 0;
  const ir::Value any = append(ir::Op::Any, mask);
  function.block(block).condition = negated ? append(ir::Op::LogicalNot, any) : any;
}

// Whether a wave ends here if a mask has no lane left, as it does after a kill.
inline bool is_early_exit(const ir::Function& function, BlockId block) {
  const Graph& graph = function.graph();
  const Vote vote = vote_of(function, block);
  return vote.any && graph[graph[block].successors[1 - vote.side_if_set]].successors[0] == kNoBlock;
}

}  // namespace shaderd
