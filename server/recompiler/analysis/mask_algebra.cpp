#include "recompiler/analysis/mask_algebra.h"

#include <algorithm>
#include <optional>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Bit n is a Bool's value in case n.
using Column = uint64_t;
constexpr std::array<Column, 6> kUnknowns{0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                          0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
constexpr size_t kMostTerms = 32;

class TruthTable {
 public:
  TruthTable(const ir::Function& function, Value x, Value y) : function_(function) {
    add(x);
    add(y);
    while (Term* term = newest_to_open()) {
      term->open = true;
      --unknowns_;
      for (const Value operand : function_[term->value].args) add(operand);
    }
    size_t next = 0;
    for (Term& term : terms()) {
      if (!term.open) term.column = kUnknowns[next++];
    }
  }

  Column column_of(Literal literal) {
    return literal.negated() ? ~column_of(literal.root()) : column_of(literal.root());
  }

 private:
  struct Term {
    Value value;
    // Whether it follows from its operands, and is no unknown.
    bool open = false;
    std::optional<Column> column;
  };

  std::span<Term> terms() { return std::span(terms_).first(count_); }
  Term* find(Value value) {
    const auto found =
        std::find_if(terms().begin(), terms().end(), [&](const Term& t) { return t.value == value; });
    return found != terms().end() ? &*found : nullptr;
  }
  bool is_fixed(Value value) const {
    return function_.is_constant(value) || function_[value].op == Op::Launched;
  }
  bool is_new(Value value) { return value && !is_fixed(value) && find(value) == nullptr; }

  void add(Value value) {
    if (!is_new(value)) return;
    terms_[count_++] = {value};
    ++unknowns_;
  }

  // Newer masks are made of older ones, so this order finds what the two have in common.
  Term* newest_to_open() {
    Term* newest = nullptr;
    for (Term& term : terms()) {
      const ir::Inst& inst = function_[term.value];
      if (term.open || !is_reducible(inst.op) || (newest != nullptr && newest->value.id > term.value.id))
        continue;
      const size_t more =
          std::count_if(inst.args.begin(), inst.args.end(), [&](Value v) { return is_new(v); });
      if (unknowns_ + more - 1 <= kUnknowns.size() && count_ + more <= kMostTerms) newest = &term;
    }
    return newest;
  }

  Column column_of(Value value) {
    if (is_fixed(value)) return value == ir::kFalse ? 0 : ~Column{0};
    Term& term = *find(value);
    if (!term.column) term.column = combine(function_[value]);
    return *term.column;
  }

  Column combine(const ir::Inst& inst) {
    const Column x = column_of(inst.args[0]);
    switch (inst.op) {
    case Op::Copy: return x;
case Op::LogicalNot: return ~x;
    case Op::LogicalAnd: return x & column_of(inst.args[1]);
    case Op::LogicalOr: return x | column_of(inst.args[1]);
    case Op::LogicalXor: return x ^ column_of(inst.args[1]);
    default: return (x & column_of(inst.args[1])) | (~x & column_of(inst.args[2]));
    }
  }

  const ir::Function& function_;
  std::array<Term, kMostTerms> terms_;
  size_t count_ = 0;
  size_t unknowns_ = 0;
};

}  // namespace

bool are_disjoint(const ir::Function& function, Literal x, Literal y) {
  if (conjunction(x, y).is(false)) return true;
  TruthTable table(function, x.root(), y.root());
  return (table.column_of(x) & table.column_of(y)) == 0;
}

}  // namespace shaderd
