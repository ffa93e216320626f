#pragma once

#include <optional>
#include <span>

#include "common/plan.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {

// An expression that a plan can evaluate. Equal expressions have equal numbers.
using Term = uint32_t;
inline constexpr Term kZeroTerm = 0;
inline constexpr Term kOneTerm = 1;

// Whether a draw gets to some place in the shader.
struct Reach {
  Term may = kOneTerm;
  // If it may, then it does.
  bool certain = false;
};

// Collects terms, and turns those that a plan needs into its nodes.
class PlanBuilder {
 public:
  struct Address {
    Term low;
    Term high;
    Term offset;
    std::optional<Term> buffer_size;
    uint32_t displacement = 0;  // from a pointer
  };

  PlanBuilder();

  Term constant(uint32_t bits) { return intern({PlanOp::Constant, bits}); }
  Term input(PlanOp op, uint32_t index = 0) { return intern({op, index}); }
  Term apply(PlanOp op, Term x, Term y = kZeroTerm, Term z = kZeroTerm, Term w = kZeroTerm);
  Term load(const Address& address, Reach reach);

  std::optional<uint32_t> constant_of(Term term) const {
    return terms_[term].op == PlanOp::Constant ? std::optional(terms_[term].imm) : std::nullopt;
  }
  // About the number of nodes that it takes, up to 255.
  uint32_t cost(Term term) const { return terms_[term].cost; }

  // Whether it needs memory at an address that follows from a key.
  bool loads_by_key(Term term) const { return terms_[term].loads_by_key; }

  // Fills the nodes of a plan that names terms wherever it should name nodes, and puts that right.
  void finish(Plan& plan);

 private:
  // The dwords of one load: `members_` from `begin` to `end`.
  struct Run {
    uint32_t begin;
    uint32_t end;
  };

  struct Entry {
    PlanOp op;
    uint32_t imm = 0;
    // A load has its address and size in a Continued term of their own, which its neighbours share.
    std::array<Term, 4> operands{};
    Reach reach;
    uint8_t cost = 0;
    bool keyed = false;
    bool loads_by_key = false;
    // While nodes are made.
    bool listed = false;
    NodeId node = 0;
    Run run{};
  };

  Term intern(const Entry& entry);
  Term simplify_logic(PlanOp op, Term x, Term y) const;
  bool is_load(Term term) const {
    return terms_[term].op == PlanOp::Load || terms_[term].op == PlanOp::BufferLoad;
  }
  void list(Term root);
  void merge_loads(std::span<const Term> terms);
  void emit(std::span<const Term> terms, Plan& plan);
  void emit_load(const Entry& load, Plan& plan);
  void emit_source(TableSource& source, Plan& plan);

  Vector<Entry> terms_;
  FlatMap numbers_;  // from a hash to a term plus one
  Vector<Term> listed_;
  Vector<Term> members_;
};

}  // namespace shaderd
