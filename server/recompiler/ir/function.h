#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "recompiler/cfg/graph.h"
#include "recompiler/ir/op.h"

namespace shaderd::ir {

// The result of an instruction, and its place in Function. Zero is no value.
struct Value {
  uint32_t id = 0;

  explicit constexpr operator bool() const { return id != 0; }
  constexpr bool operator==(const Value&) const = default;
};

// Every function starts with these constants.
inline constexpr Value kFalse{1};
inline constexpr Value kTrue{2};
inline constexpr Value kZero{3};
inline constexpr Value kAllOnes{4};

struct Inst {
  Op op = Op::None;
  Type type = Type::Void;
  uint16_t flags = 0;  // a copy of info(op).flags
  uint32_t imm = 0;
  std::array<Value, 4> args{};  // those that are absent come last
  BlockId block = kEntryBlock;
  Value next;

  bool is(uint16_t any_of) const { return (flags & any_of) != 0; }
};
static_assert(sizeof(Inst) == 32);

class Builder;

// A long expansion that a module holds once, as a function. It is straight-line and pure.
struct Routine {
  const char* name;
  Type result;
  std::array<Type, 4> parameters;  // Void past the last
  Value (*build)(Builder& builder, const std::array<Value, 4>& parameters);
  // Which Words are passed as floats. That only spares casts.
  bool float_result = false;
  std::array<bool, 4> float_parameters{};
};

// Facts about values that one pass owns.
template <typename T>
class ValueMap {
 public:
  void reset(size_t size, T initial = {}) { items_.assign(size, initial); }
  // Makes room for values that have been added since.
  void extend(size_t size) {
    if (size > items_.size()) items_.resize(size + 256);
  }

  T& operator[](Value value) { return items_[value.id]; }
  const T& operator[](Value value) const { return items_[value.id]; }

 private:
  Vector<T> items_;
};

// Not zero for each value that matters.
using LiveValues = ValueMap<uint8_t>;

// SSA over a Graph. It describes a whole wave: each value has a copy in every lane, and all lanes take
// each branch together. Constants belong to no block.
class Function {
 public:
  struct Block {
    Value first_phi;
    Value first;
    Value last;
    // Present where the graph's block branches.
    Value condition;
    // False once constant conditions have cut the block off. It is then empty.
    bool reachable = true;
  };

  // Walks a list that is linked through Inst::next.
  class List {
   public:
    List(const Function& function, Value at) : function_(&function), at_(at) {}
    List begin() const { return *this; }
    Value end() const { return {}; }
    Value operator*() const { return at_; }
    void operator++() {
      const Inst& inst = (*function_)[at_];
      // A large function outgrows the caches, and the gaps in a list hide its order from the processor.
      if (at_.id > kCached) {
        __builtin_prefetch(&inst + kNearby);
        __builtin_prefetch(&inst - kNearby);
      }
      at_ = inst.next;
    }
    bool operator!=(Value other) const { return at_ != other; }

   private:
    static constexpr uint32_t kCached = 8192;
    static constexpr uint32_t kNearby = 400;

    const Function* function_;
    Value at_;
  };

  Function() = default;
  // It starts with room for so many values.
  Function(const Graph& graph, uint32_t wave_size, size_t room = 64);

  const Graph& graph() const { return *graph_; }
  uint32_t wave_size() const { return wave_size_; }
  uint32_t size() const { return static_cast<uint32_t>(insts_.size()); }
  bool has_phis() const { return !incoming_.empty(); }
  size_t capacity() const { return insts_.capacity(); }

  Inst& operator[](Value value) { return insts_[value.id]; }
  const Inst& operator[](Value value) const { return insts_[value.id]; }
  Block& block(BlockId id) { return blocks_[id]; }
  const Block& block(BlockId id) const { return blocks_[id]; }

  List phis(BlockId id) const { return {*this, blocks_[id].first_phi}; }
  List body(BlockId id) const { return {*this, blocks_[id].first}; }

  // A phi's operands, in the order of its block's predecessors. Edges that are never taken have none.
  std::span<Value> incoming(Value phi) {
    return {incoming_.data() + (*this)[phi].imm, (*graph_)[(*this)[phi].block].edge_count};
  }
  std::span<const Value> incoming(Value phi) const {
    return {incoming_.data() + (*this)[phi].imm, (*graph_)[(*this)[phi].block].edge_count};
  }

  // Its incoming values if it is a phi, and otherwise its arguments.
  std::span<const Value> operands(Value value) const {
    return (*this)[value].op == Op::Phi ? incoming(value) : (*this)[value].args;
  }

  // The values that pass a test, in the order in which they were made.
  Vector<Value> find_all(std::predicate<const Inst&> auto wanted) const {
    Vector<Value> found;
    for (Value value{1}; value.id < size(); ++value.id) {
      if (wanted((*this)[value])) found.push_back(value);
    }
    return found;
  }
  Vector<Value> find_all(Op op) const {
    return find_all([op](const Inst& inst) { return inst.op == op; });
  }

  bool is_constant(Value value) const { return (*this)[value].op == Op::Constant; }

  std::optional<uint32_t> constant_of(Value value) const {
    return is_constant(value) ? std::optional((*this)[value].imm) : std::nullopt;
  }

  bool can_take(Graph::Edge edge) const {
    const Block& from = blocks_[edge.from];
    return from.reachable && from.condition != (edge.side == 0 ? kFalse : kTrue) &&
           graph_->target(edge) != kNoBlock;
  }
  // Calls visit(edge, target) for each edge out of the block that can be taken.
  void for_each_exit(BlockId block, auto visit) const {
    for (const Graph::Edge edge : {Graph::Edge{block, 0}, Graph::Edge{block, 1}}) {
      if (can_take(edge)) visit(edge, graph_->target(edge));
    }
  }

  // `chosen` counts where the signature leaves the type open.
  Type result_type(Op op, const std::array<Value, 4>& args, Type chosen) const {
    const char letter = info(op).result();
    if (letter == 'u') return Type::Word;
    return letter == 'f'   ? (*this)[args[0]].type
           : letter == 'x' ? (*this)[args[1]].type
           : letter == 't' ? chosen
                           : type_for(letter);
  }

  // None of these folds or numbers values; Builder does.
  Value add_constant(Type type, uint32_t bits);
  Value add_phi(BlockId block, Type type);
  Value append(const Inst& inst) {
    const Value value = add(inst);
    Block& into = blocks_[inst.block];
    (into.last ? (*this)[into.last].next : into.first) = value;
    into.last = value;
    return value;
  }
  // With no `previous`, first in the block.
  Value insert(BlockId block, Value previous, Op op, Type type, std::array<Value, 4> args = {},
               uint32_t imm = 0);
  // After a phi or a constant means first in its block.
  Value insert_after(Value anchor, Op op, Type type, std::array<Value, 4> args = {}, uint32_t imm = 0);
  // Changes what computes `value`, which keeps its type and place. Neither may be a phi.
  void redefine(Value value, Op op, std::array<Value, 4> args = {}, uint32_t imm = 0);

  void replace(Value value, Value by) { redefine(value, Op::Copy, {by}); }

  // Moves to a graph whose first nodes are the present blocks. An edge of it stands for the present one that
  // `slot_of` names by its place among the same block's predecessors. Any further node is an empty block.
  void move_to(const Graph& graph, const std::function<uint32_t(Graph::Edge)>& slot_of);

  // For debugging: the line of the guest's listing that the values made from now on come from. Zero is none.
  void begin_line(uint32_t line) { lines_.push_back({size(), line}); }
  uint32_t line_of(Value value) const;
  bool has_lines() const { return !lines_.empty(); }

  const Routine& routine(uint32_t index) const { return *routines_[index]; }
  uint32_t index_of(const Routine& routine);

 private:
  struct LineStart {
    uint32_t first_value;
    uint32_t line;
  };

  Value add(const Inst& inst) {
    insts_.push_back(inst);
    return {size() - 1};
  }

  const Graph* graph_ = nullptr;
  uint32_t wave_size_ = 0;
  Vector<Inst> insts_;
  Vector<Block> blocks_;
  Vector<Value> incoming_;
  Vector<const Routine*> routines_;
  Vector<LineStart> lines_;
};

}  // namespace shaderd::ir
