#include "recompiler/analysis/agreement.h"

#include <algorithm>

#include "recompiler/analysis/mask_algebra.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The lanes in which each of some literals holds.
class Conjunction {
 public:
  explicit Conjunction(const ir::Function& function) : function_(&function) {}

  std::span<const Literal> literals() const { return literals_; }
  bool is_empty() const { return empty_; }
  bool has(Literal literal) const { return std::ranges::count(literals_, plain(literal)) != 0; }
  // The same, for a mask that one of them has been narrowed from, as by a loop.
  bool lies_within(Value mask) const {
    return has(Literal(mask)) || std::ranges::any_of(literals_, [&](Literal literal) {
             return !literal.negated() && implies(*function_, literal, Literal(mask));
           });
  }

  void add(Literal literal) {
    literal = plain(literal);
    empty_ |= literal.is(false) || has(~literal);
    if (!literal.is_constant_bool() && !has(literal) && literals_.size() < budget::kMaskTerms)
      literals_.push_back(literal);
  }

  // Adds what follows from one literal, or from two.
  void propagate() {
    for (size_t known = 0; known != literals_.size();) {
      known = literals_.size();
      for (size_t at = 0; at < known; ++at) add_operands(literals_[at]);
    }
  }

 private:
  Literal plain(Literal literal) const {
    for (;;) {
      const ir::Inst& inst = (*function_)[literal.root()];
      if (inst.op != Op::LogicalNot && inst.op != Op::Copy) return literal;
      literal = Literal(inst.args[0]).flipped_if(literal.negated() != (inst.op == Op::LogicalNot));
    }
  }

  void add_operands(Literal literal) {
    const ir::Inst& inst = (*function_)[literal.root()];
    if (inst.op != Op::LogicalAnd && inst.op != Op::LogicalOr) return;
    const auto operand = [&](int index) { return Literal(inst.args[index]).flipped_if(literal.negated()); };
    const bool both = literal.negated() == (inst.op == Op::LogicalOr);
    for (int index = 0; index < 2; ++index) {
      if (both || has(~operand(1 - index))) add(operand(index));
    }
  }

  const ir::Function* function_;
  Vector<Literal> literals_;
  bool empty_ = false;
};

class Agreement {
 public:
  Agreement(const ir::Function& function, const Uniformity& uniformity)
      : function_(function), uniformity_(uniformity) {}

  bool holds(Value value, const Conjunction& lanes) {
    if (!value || lanes.is_empty() || uniformity_.is_uniform(value)) return true;
    const ir::Inst& inst = function_[value];
    if (inst.type == ir::Type::Bool && (lanes.has(Literal(value)) || lanes.has(~Literal(value)))) return true;
    if (--steps_ < 0 || inst.is(ir::kDivergent)) return false;
    if (inst.op == Op::Phi) return holds_for_phi(value, lanes);
    const bool is_masked = inst.op == Op::Select || inst.is(ir::kPredicated);
    const bool runs = is_masked && lanes.lies_within(inst.args[0]);
    if (inst.op == Op::Select && runs) return holds(inst.args[1], lanes);
    if (inst.op == Op::Select && lanes.has(~Literal(inst.args[0]))) return holds(inst.args[2], lanes);
    return std::ranges::all_of(std::span(inst.args).subspan(runs ? 1 : 0),
                               [&](Value operand) { return holds(operand, lanes); });
  }

 private:
  struct Hypothesis {
    Value phi;
    Vector<Literal> lanes;
  };

  bool holds_for_phi(Value phi, const Conjunction& lanes) {
    if (const auto open = std::ranges::find(assumed_, phi, &Hypothesis::phi); open != assumed_.end())
      return std::ranges::all_of(open->lanes, [&](Literal literal) { return lanes.has(literal); });

    // What comes later than the phi says nothing of its edges.
    const BlockId block = function_[phi].block;
    Vector<Literal> earlier;
    for (const Literal literal : lanes.literals()) {
      const ir::Inst& inst = function_[literal.root()];
      if (inst.block == block ? inst.op == Op::Phi : function_.graph().dominates(inst.block, block))
        earlier.push_back(literal);
    }
    assumed_.push_back({phi, earlier});
    bool agree = true;
    for (size_t slot = 0; agree && slot < function_.incoming(phi).size(); ++slot) {
      if (const Value operand = function_.incoming(phi)[slot])
        agree = holds(operand, on_edge(earlier, block, slot));
    }
    assumed_.pop_back();
    return agree;
  }

  Conjunction on_edge(std::span<const Literal> literals, BlockId block, size_t slot) const {
    Conjunction lanes(function_);
    for (const Literal literal : literals) {
      const bool arrives = function_[literal.root()].block == block;
      lanes.add(arrives ? Literal(function_.incoming(literal.root())[slot]).flipped_if(literal.negated())
                        : literal);
    }
    lanes.propagate();
    return lanes;
  }

  const ir::Function& function_;
  const Uniformity& uniformity_;
  Vector<Hypothesis> assumed_;
  int steps_ = budget::kAgreementSteps;
};

}  // namespace

bool agrees_within(const ir::Function& function, const Uniformity& uniformity, Value value, Value mask) {
  Conjunction lanes(function);
  lanes.add(Literal(mask));
  lanes.propagate();
  return Agreement(function, uniformity).holds(value, lanes);
}

}  // namespace shaderd
