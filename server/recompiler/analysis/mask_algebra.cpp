#include "recompiler/analysis/mask_algebra.h"

#include <algorithm>
#include <optional>

#include "recompiler/ir/idioms.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Bit n is a Bool's value in case n.
using Column = uint64_t;
constexpr std::array<Column, 6> kUnknowns{0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                          0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};

// Tries every case of the few Bools that some masks were last combined from. A word stands for a lane's bit
// of it, in the given half of the wave.
class TruthTable {
 public:
  TruthTable(const ir::Function& function, std::initializer_list<Value> masks, uint32_t half = 0)
      : function_(function), half_(half) {
    for (const Value mask : masks) add(mask);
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
    return value == ir::kFalse || value == ir::kTrue || value == ir::kZero || value == ir::kAllOnes ||
           function_[value].op == Op::Launched;
  }
  bool is_logic(const ir::Inst& inst) const {
    if (inst.type == ir::Type::Bool) return is_reducible(inst.op);
    return inst.op == Op::Not || inst.op == Op::And || inst.op == Op::Or || inst.op == Op::Xor ||
           (inst.op == Op::Ballot && inst.imm == half_);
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
      if (term.open || !is_logic(inst) || (newest != nullptr && newest->value.id > term.value.id)) continue;
      const size_t more =
          std::count_if(inst.args.begin(), inst.args.end(), [&](Value v) { return is_new(v); });
      if (unknowns_ + more - 1 <= kUnknowns.size() && count_ + more <= budget::kMaskTerms) newest = &term;
    }
    return newest;
  }

  Column column_of(Value value) {
    if (is_fixed(value)) return value == ir::kFalse || value == ir::kZero ? 0 : ~Column{0};
    Term& term = *find(value);
    if (!term.column) term.column = combine(function_[value]);
    return *term.column;
  }

  Column combine(const ir::Inst& inst) {
    const Column x = column_of(inst.args[0]);
    switch (inst.op) {
    case Op::Ballot:
    case Op::Copy: return x;
    case Op::Not:
    case Op::LogicalNot: return ~x;
    case Op::And:
    case Op::LogicalAnd: return x & column_of(inst.args[1]);
    case Op::Or:
    case Op::LogicalOr: return x | column_of(inst.args[1]);
    case Op::Xor:
    case Op::LogicalXor: return x ^ column_of(inst.args[1]);
    default: return (x & column_of(inst.args[1])) | (~x & column_of(inst.args[2]));
    }
  }

  const ir::Function& function_;
  uint32_t half_;
  std::array<Term, budget::kMaskTerms> terms_;
  size_t count_ = 0;
  size_t unknowns_ = 0;
};

// Follows one mask back through what narrows it. Loops only ever narrow a mask that they start with, which is
// shown by assuming it for the next trip.
struct Narrowing {
  bool lies_within(Value narrow) {
    if (!narrow || Literal(narrow) == wide || narrow == ir::kFalse ||
        std::ranges::count(assumed, narrow) != 0)
      return true;
    if (--steps < 0) return false;
    const ir::Inst& inst = function[narrow];
    const auto within = [&](Value operand) { return lies_within(operand); };
    if (wide.negated()) {
      // An else lies outside its if, and outside all that lies within that.
      if (inst.op == Op::LogicalNot) {
        Narrowing inside{function, Literal(inst.args[0]), steps};
        const bool holds = inside.lies_within(wide.root());
        steps = inside.steps;
        return holds;
      }
    } else if (const Value pixels = ir::mask_before_wqm(function, wide.root())) {
      if (narrow == pixels) return true;
      if (inst.op == Op::QuadAny) return within(inst.args[0]);
    }
    if (inst.op == Op::LogicalAnd) return within(inst.args[0]) || within(inst.args[1]);
    if (inst.op == Op::Select) return within(inst.args[1]) && within(inst.args[2]);
    if (inst.op != Op::Phi)
      return is_reducible(inst.op) && inst.op != Op::LogicalNot && std::ranges::all_of(inst.args, within);
    const BlockId home = function[wide.root()].block;
    if (home == inst.block || !function.graph().dominates(home, inst.block)) return false;
    assumed.push_back(narrow);
    const bool holds = std::ranges::all_of(function.incoming(narrow), within);
    assumed.pop_back();
    return holds;
  }

  const ir::Function& function;
  Literal wide;
  int steps = budget::kMaskSteps;
  Vector<Value> assumed;
};

Value look_through(const ir::Function& function, Literal lanes, Value word, int& joins) {
  while (function[word].op == Op::Select) {
    const auto [mask, written, kept, unused] = function[word].args;
    const bool takes = implies(function, lanes, Literal(mask));
    if (!takes && !implies(function, lanes, ~Literal(mask))) return word;
    word = takes ? written : kept;
  }
  // What comes round a loop was written under an earlier trip's masks.
  if (function[word].op != Op::Phi || function.graph().is_loop_header(function[word].block) || --joins < 0)
    return word;
  Value only;
  for (const Value operand : function.incoming(word)) {
    const Value seen = operand ? look_through(function, lanes, operand, joins) : only;
    if (only && seen != only) return word;
    only = seen;
  }
  return only ? only : word;
}

bool are_phis_of_one_block(const ir::Function& function, Value x, Value y) {
  return function[x].op == Op::Phi && function[y].op == Op::Phi && function[x].block == function[y].block;
}

// One trip of a loop, from its mask and a word at the header to what comes round to them.
struct Trip {
  bool keeps(Value lanes, Value word) {
    const ir::Inst& inst = function[word];
    if (--steps < 0) return false;
    if (word == first_word) return implies(function, Literal(lanes), Literal(first_lanes));
    if (inst.op == Op::Select)
      return implies(function, Literal(lanes), ~Literal(inst.args[0])) && keeps(lanes, inst.args[2]);
    return are_phis_of_one_block(function, lanes, word) && !function.graph().is_loop_header(inst.block) &&
           keeps_from(0, lanes, word);
  }

  bool keeps_from(size_t slot, Value lanes, Value phi) {
    for (const auto words = function.incoming(phi); slot < words.size(); ++slot) {
      if (words[slot] && !keeps(function.incoming(lanes)[slot], words[slot])) return false;
    }
    return true;
  }

  const ir::Function& function;
  Value first_lanes;
  Value first_word;
  int steps = budget::kJoinsSeenThrough;
};

}  // namespace

bool implies(const ir::Function& function, Literal narrow, Literal wide) {
  if (conjunction(narrow, ~wide).is(false)) return true;
  if (!narrow.negated() && Narrowing{function, wide}.lies_within(narrow.root())) return true;
  TruthTable table(function, {narrow.root(), wide.root()});
  return (table.column_of(narrow) & ~table.column_of(wide)) == 0;
}

Value seen_by(const ir::Function& function, Value lanes, Value word) {
  int joins = budget::kJoinsSeenThrough;
  return look_through(function, Literal(lanes), word, joins);
}

bool is_written_only_on_leaving(const ir::Function& function, Value lanes, Value word) {
  const BlockId header = function[word].block;
  const Graph& graph = function.graph();
  return are_phis_of_one_block(function, lanes, word) && graph.is_loop_header(header) &&
         !graph[header].irreducible && graph.predecessors(header)[1].from >= header &&
         Trip{function, lanes, word}.keeps_from(1, lanes, word);
}

bool is_ballot_of(const ir::Function& function, Value word, Value mask, uint32_t half) {
  TruthTable table(function, {word, mask}, half);
  return table.column_of(Literal(word)) == table.column_of(Literal(mask));
}

bool have_same_union(const ir::Function& function, std::array<Value, 2> some, std::array<Value, 2> others) {
  TruthTable table(function, {some[0], some[1], others[0], others[1]});
  const auto union_of = [&](std::array<Value, 2> masks) {
    return table.column_of(Literal(masks[0])) | table.column_of(Literal(masks[1]));
  };
  return union_of(some) == union_of(others);
}

}  // namespace shaderd
